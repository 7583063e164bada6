"""Getting spaCy's pipeline for a language, which pip cannot install, on first use."""

import asyncio
import json
import logging
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path

from corpora.errors import InputError, first_line
from corpora.io.contents import folder_digest
from corpora.io.files import digest, files_under
from corpora.language.names import ENGLISH, language_code, language_name

_TRAINED_ON_NEWS = (
    *("ca", "da", "de", "el", "es", "fi", "fr", "hr", "it", "ja", "ko"),
    *("lt", "mk", "nl", "pl", "pt", "ro", "ru", "sl", "sv", "uk"),
)
DEFAULT_TAGGERS = {
    **{code: f"{code}_core_web_sm" for code in ("en", "zh")},
    **{code: f"{code}_core_news_sm" for code in _TRAINED_ON_NEWS},
    "no": "nb_core_news_sm",
}
_VERSION = "3.8.0"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tagger:
    """A spaCy pipeline. `version` is a hash of its files, its language and spaCy's version."""

    folder: Path
    version: str
    language: str = ENGLISH


def locate_tagger(name: str | None = None, language: str = ENGLISH) -> Tagger:
    """The pipeline in a folder, or an installed one. A language's default is fetched."""
    name = tagger_name(name, language)
    folder = _folder_of(name)
    trained_on = language_code(_about(folder).get("lang", "xx"))  # xx is spaCy's for several
    if trained_on not in (language, None):
        raise InputError(
            f"The tagger {Path(name).name} is for {language_name(trained_on)}, and --language is"
            f" {language_name(language)}. Change one of them, or add --forget tagger."
        )
    files = folder_digest(folder, files_under(folder))
    return Tagger(folder, digest(metadata.version("spacy"), files, language), language)


def tagger_name(name: str | None, language: str) -> str:
    """The name that the user gave, or else the language's default."""
    if not name and language not in DEFAULT_TAGGERS:
        raise InputError(
            f"There is no default tagger for {language_name(language)}. Give a spaCy pipeline with"
            " --tagger, or list the words to read with --items."
        )
    return name or DEFAULT_TAGGERS[language]


def _folder_of(name: str) -> Path:
    if Path(name, "config.cfg").is_file():
        return Path(name).resolve()
    package = find_spec(name) if name.isidentifier() else None
    if package and package.origin:
        for config in sorted(Path(package.origin).parent.glob("*/config.cfg")):
            return config.parent
    if name not in DEFAULT_TAGGERS.values():
        raise InputError(
            f"The spaCy pipeline '{name}' is neither installed nor a folder. Install it."
        )
    folder = user_cache_path("speechprobe") / f"{name}-{_VERSION}"
    if not folder.exists():
        _install(name, folder)
        log.info("Fetched spaCy's %s. Its licence is %s.", name, _about(folder).get("license"))
    return folder


def _about(folder: Path) -> dict[str, str]:
    if not (path := folder / "meta.json").is_file():
        raise InputError(f"{folder} is no whole spaCy pipeline: it lacks meta.json.")
    return dict(json.loads(path.read_text("utf-8")))


def _install(name: str, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        try:
            with ThreadPoolExecutor(1) as thread:  # a notebook already runs an event loop
                thread.submit(asyncio.run, _download(name, Path(scratch))).result()
        except Exception as error:  # rattler's errors have no common base class
            raise InputError(
                f"Could not fetch spaCy's {name} from conda-forge ({first_line(error)}). "
                f"Check the network, install it with `python -m spacy download {name}`, or give a"
                " pipeline's folder with --tagger."
            ) from error
        if not folder.exists():  # another process may have been quicker
            shutil.move(next(Path(scratch).rglob("config.cfg")).parent, folder)


async def _download(name: str, destination: Path) -> None:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    spec = f"spacy-model-{name} =={_VERSION}"
    found = await Gateway().query(["conda-forge"], ["noarch"], [spec], recursive=False)
    if not (builds := [record for records in found for record in records]):
        raise LookupError("the channel does not have it")
    package = max(builds, key=lambda build: build.build_number)
    await download_and_extract(Client(), package.url, destination, package.sha256)
