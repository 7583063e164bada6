"""A verb's lemma, from its spelling alone: *pick* for *picks*, *picked* and *picking*.

A lemma that does not depend on the sentence gives each phrase exactly one, in a corpus and in a
table of results alike.
"""

import csv
import gzip
import re
from functools import cache
from importlib.metadata import distribution

from corpora.language.names import ENGLISH
from corpora.language.words import fold

_SIMPLEMMA_CODES = {"no": "nb", "bs": "hbs", "hr": "hbs", "sr": "hbs"}
_DROPPED_G = re.compile(r"in'?$")
_ENDING = re.compile(r"(?<=\w\w)(?:ing|i?e[ds]|(?<!s)s|e|y)$")
_DOUBLED = re.compile(r"([^\W\d])\1$")


def verb_lemma(word: str, language: str = ENGLISH) -> str:
    """The lemma. An English verb that the dictionary lacks gets a stem that its forms share.

    In a language that has no dictionary, each form is its own lemma.
    """
    if language != ENGLISH:
        return fold(_simplemma(fold(word, language), language), language)
    word, lemmas = fold(word), _dictionary()
    for spelling in (word, _DROPPED_G.sub("ing", word)):
        if spelling in lemmas:
            return lemmas[spelling]
    stem = _ENDING.sub("", word)
    return _DOUBLED.sub(r"\1", stem.removesuffix("y") or stem)


def _simplemma(word: str, language: str) -> str:
    from simplemma import lemmatize
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    code = _SIMPLEMMA_CODES.get(language, language)
    return lemmatize(word, code) if word and code in SUPPORTED_LANGUAGES else word


@cache
def _dictionary() -> dict[str, str]:
    """LemmInflect's table of verbs. Importing the package itself would load spaCy and torch."""
    table = distribution("lemminflect").locate_file("lemminflect/resources/lemma_lu.csv.gz")
    with gzip.open(str(table), "rt", encoding="utf-8") as lines:
        rows = csv.reader(lines)
        return {word: lemmas.split("/")[0] for word, kind, lemmas in rows if kind == "verb"}
