"""Opening a corpus by its path or its name on the hub."""

import logging
import re
from collections import Counter
from dataclasses import replace
from functools import cache
from importlib import import_module
from itertools import chain
from pathlib import Path
from pkgutil import iter_modules

from corpora import speech, text
from corpora.errors import InputError
from corpora.io.files import digest, suffix_of
from corpora.language.names import ENGLISH
from corpora.language_check import checked
from corpora.layouts import Layout, Location
from corpora.records import Corpus, Drop, ReadOptions, Segment
from corpora.text.documents import TEXT_SUFFIXES

SAMPLE = "sample"
SAMPLE_FOLDER = Path(__file__).parent / "data" / "sample"
SYNTHETIC = "The built-in sample is synthetic speech. It shows the workflow and is no evidence."

_HUB_NAME = re.compile(r"[\w][\w.-]*/[\w.-]+")

log = logging.getLogger(__name__)


def canonical_name(corpus: str) -> str:
    """An absolute path, a hub name or `sample`: the same corpus from any working directory."""
    path = Path(corpus).expanduser()
    if corpus == SAMPLE:
        return corpus
    if path.exists():
        return str(path.resolve())
    if (
        _HUB_NAME.fullmatch(corpus)
        and not path.parent.exists()
        and suffix_of(path) not in TEXT_SUFFIXES
    ):
        return corpus
    raise InputError(
        f"There is no corpus at {path.resolve()}. Give a path, or a hub name (owner/name)."
    )


def open_corpus(corpus: str, options: ReadOptions | None = None) -> Corpus:
    """Recognise the corpus's layout. Nothing is read until its `entries` are.

    Reading them to the end raises InputError if they are not in the options' language.
    """
    options = options or ReadOptions()
    found = _recognise(canonical_name(corpus), options)
    for role, name in options.chosen.items():
        if name and role not in found.roles:
            roles = f"takes only {', '.join(found.roles)}" if found.roles else "takes no column"
            log.warning("The corpus (%s) %s, so not '%s' for %s.", found.kind, roles, name, role)
    return _in_language(found, options.language, options.check_language)


def _recognise(name: str, options: ReadOptions) -> Corpus:
    path = SAMPLE_FOLDER if name == SAMPLE else Path(name)
    if not path.is_absolute():
        from corpora.hub.opening import open_hub  # a local corpus needs no web client

        return open_hub(name, options)
    location = Location(path)
    for layout in layouts():
        if opened := layout.open(location, options):
            for part in ("subset", "split"):
                if getattr(options, part) and part not in opened.parts:
                    raise InputError(
                        f"--{part} does not apply to this corpus ({opened.kind}). Leave it out."
                    )
            return _with_drops(opened, location.listing.unreachable)
    kinds = Counter(suffix_of(file) or "no suffix" for file in location.files).most_common(5)
    seen = ", ".join(f"{count} {suffix}" for suffix, count in kinds) or "no files"
    known = "; ".join(layout.description for layout in layouts())
    raise InputError(f"{path} is not a known corpus. Found: {seen}. What works: {known}.")


def _in_language(corpus: Corpus, language: str, is_checked: bool) -> Corpus:
    """The corpus with its language on each segment, and checked against that."""

    def labelled(entry: Segment | Drop) -> Segment | Drop:
        if isinstance(entry, Drop) or (language == ENGLISH and is_checked):  # the defaults
            return entry
        return replace(entry, language=language, trusts_language=not is_checked)

    return replace(
        corpus,
        fingerprint=digest(corpus.fingerprint, language, is_checked),
        entries=lambda: checked(map(labelled, corpus.entries())),
        language=language,
        check=checked,
    )


def _with_drops(corpus: Corpus, unreachable: list[str]) -> Corpus:
    """Tools such as DataLad leave a broken link for each file that has not been fetched."""
    if not unreachable:
        return corpus
    drops = [Drop(name, "link is broken, or folder cannot be opened") for name in unreachable]
    fingerprint = digest(corpus.fingerprint, unreachable)
    return replace(corpus, fingerprint=fingerprint, entries=lambda: chain(corpus.entries(), drops))


@cache
def layouts() -> list[Layout]:
    """The `LAYOUT` of each module in `speech/` and `text/`, in the order of their ranks."""
    modules = [
        import_module(module.name)
        for package in (speech, text)
        for module in iter_modules(package.__path__, f"{package.__name__}.")
    ]
    found = [module.LAYOUT for module in modules if hasattr(module, "LAYOUT")]
    return sorted(found, key=lambda layout: layout.rank)
