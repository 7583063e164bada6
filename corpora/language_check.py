"""Stopping at text that is not in the stated language, by its words or by a column."""

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from textwrap import shorten

from corpora.errors import InputError
from corpora.language.identifying import UNKNOWN, excerpts_of, fits, is_likelier, other_language
from corpora.language.names import language_code, language_name
from corpora.records import Drop, Entries, Segment

MOST_FOREIGN = 0.1  # of the excerpts; books quote other languages

_SAMPLE_SIZE = 300
_EXCERPT_EVERY, _EXCERPT_LENGTH = 2_000, 200  # characters
_FIRST_LOOK = 5_000  # excerpts, after which a large corpus that is all foreign is not read on
_ALL_FOREIGN = 0.9
_COLUMNS = {"language", "lang", "locale", "language_code", "lang_code", "language_id", "lang_id"}

log = logging.getLogger(__name__)


def wrong_language(finding: str, found: str, is_mixed: bool = False) -> InputError:
    """The error for a `finding`, which is a sentence without its full stop."""
    remedy = "Give its language with --language" if found == UNKNOWN else f"Add --language {found}"
    if is_mixed:
        remedy = "Keep to one language in a corpus, and give it with --language"
    return InputError(f"{finding}. {remedy}; or, if you mean it, add --no-check-language.")


def check_texts(segments: Iterable[Segment]) -> None:
    """Raises InputError unless the segments are written in their own `language`."""
    for _ in checked(segments):
        pass


def checked(entries: Iterable[Segment | Drop]) -> Entries:
    """The same entries. They are sampled as they pass, and judged after the last."""
    samples: dict[str, _Sample] = {}
    for entry in entries:
        if isinstance(entry, Segment) and not entry.trusts_language:
            if entry.language not in samples:
                samples[entry.language] = _Sample(entry.language)
            samples[entry.language].add(entry)
        yield entry
    for sample in samples.values():
        sample.judge_columns()
        sample.judge_words(MOST_FOREIGN)


class _Sample:
    """Random excerpts of the texts, and some texts for each other language that a column names."""

    def __init__(self, language: str) -> None:
        self._language, self._random, self._seen = language, random.Random(0), 0
        self._texts: list[str] = []
        self._labelled: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._labels: Counter[tuple[str, str]] = Counter()
        self._segments = 0

    def add(self, segment: Segment) -> None:
        self._segments += 1
        for name, value in segment.attributes.items():
            if is_language_column(name) and (code := _named(value)) not in (self._language, None):
                label = name, str(code)
                self._labels[label] += 1
                if self._labels[label] <= _SAMPLE_SIZE:
                    self._labelled[label].append(segment.text[:_EXCERPT_LENGTH])
        for start in range(0, len(segment.text), _EXCERPT_EVERY):
            self._seen += 1
            if (place := int(self._random.random() * self._seen)) < _SAMPLE_SIZE:
                self._keep(segment.text[start : start + _EXCERPT_LENGTH], place)
            if self._seen == _FIRST_LOOK:
                self.judge_words(_ALL_FOREIGN)

    def _keep(self, text: str, place: int) -> None:
        if len(self._texts) < _SAMPLE_SIZE:
            self._texts.append(text)
        else:
            self._texts[place] = text

    def judge_columns(self) -> None:
        """Refuse rows that a column says are in another language, unless their words deny it."""
        for (column, code), count in self._labels.most_common():
            finding = (
                f"The column '{column}' says {language_name(code)} for {count:,} of"
                f" {self._segments:,} rows, and the language is set to"
                f" {language_name(self._language)}"
            )
            if not is_likelier(self._labelled[column, code], self._language, code):
                raise wrong_language(finding, code, count < _ALL_FOREIGN * self._segments)
            _warn_once(
                f"The column '{column}' names other languages, but the words of those rows are"
                f" {language_name(self._language)}, so they are read as that."
            )

    def judge_words(self, most_foreign: float) -> None:
        excerpts = list(excerpts_of(self._texts, self._language))
        doubtful = [excerpt for excerpt in excerpts if not fits(excerpt, self._language)]
        if len(doubtful) <= most_foreign * len(excerpts):
            return
        foreign = defaultdict(list)
        for excerpt in doubtful:
            if code := other_language(excerpt, self._language):
                foreign[code].append(excerpt.text)
        count = sum(map(len, foreign.values()))
        if count > most_foreign * len(excerpts):
            code = max(foreign, key=lambda code: len(foreign[code]))
            name = "another language" if code == UNKNOWN else language_name(code)
            example = shorten(foreign[code][0], 70, placeholder="…")
            finding = (
                f"The text is not {language_name(self._language)}: it reads as {name} in"
                f" {len(foreign[code])} of {len(excerpts)} samples, such as “{example}”"
            )
            raise wrong_language(finding, code, len(doubtful) < _ALL_FOREIGN * len(excerpts))


@cache
def is_language_column(name: str) -> bool:
    return name.strip().lower().replace(" ", "_") in _COLUMNS


@cache
def _named(cell: str) -> str | None:
    """These words for a missing value are also the codes of languages."""
    return None if cell.lower() in ("na", "nan", "unk") else language_code(cell)


@cache  # a corpus may be read more than once
def _warn_once(message: str) -> None:
    log.warning(message)
