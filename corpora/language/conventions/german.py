"""What a German transcript in one case has lost: the capitals of its nouns, and its ß."""

import re
from collections.abc import Mapping
from functools import cache

_TOKEN = re.compile(r"[^\W\d_]+|\d+|[.,;:?!]")
# Determiners, numbers and prepositions.
_OPENS_PHRASE = re.compile(
    r"d(?:er|ie|as|e[nms])|(?:[kmds]?ein|ihr|unser|eue?r)(?:e[mnrs]?)?"
    r"|(?:dies|jen|jed|welch|manch|solch|all|viel|einig|beid|mehrer)e[mnrs]?"
    r"|[aiz]u?m|vom|beim|zur|[ai]ns|aufs|\d+|zwei|drei|vier|fünf|sechs|sieben|acht|neun|zehn"
    r"|an|auf|aus|bei|durch|für|gegen|in|mit|nach|ohne|über|unter|von|vor"
)
_INFLECTED = re.compile(r"e[mnrs]?$")
# Stems that have ß in the old and the new spelling alike.
_SHARP_S = re.compile(
    r"(stra|gr[oö]|gr[uü]|(?<!ein)f[uü]|\bsü|spa|\bblo|st[oö]|(?<![hk])[äa]u(?=sse[rn]\b|sser[dhg]|ssenm|sserst)|drei(?=ssig)"
    r"|\bwei(?!ssag)|hei|flei|\brei(?=sse)|lie|gie|genie|schie|mä|ma(?=ssna|ssst))ss",
    re.IGNORECASE,
)


def with_sharp_s(capitals: str) -> str:
    """Capitals spell ß as SS. This puts it back, as a capital, in the commonest stems."""
    return _SHARP_S.sub(r"\1ẞ", capitals)


def with_capital_nouns(lower_case: str) -> str:
    """The text with a capital on each noun, as a dictionary and its neighbours tell them.

    >>> with_capital_nouns("wir essen das gute essen")
    'wir essen das gute Essen'
    """
    tokens = list(_TOKEN.finditer(lower_case))
    words = ["", *(token[0] for token in tokens), ""]
    letters, is_in_phrase = list(lower_case), False
    for token, word, following in zip(tokens, words[1:], words[2:], strict=False):
        if _OPENS_PHRASE.fullmatch(word) or (_is_adjective(word) and _may_be_noun(following)):
            is_in_phrase = True
        else:
            is_noun = _is_always_noun(word) or (is_in_phrase and _may_be_noun(word))
            if is_noun and word[0] != "ß":
                letters[token.start()] = word[0].upper()[0]
            is_in_phrase = False
    return "".join(letters)


def _is_always_noun(word: str) -> bool:
    """A word that the dictionary lacks is most often a name or a compound."""
    return word.isalpha() and _lemmas().get(word, "Unknown")[0].isupper()


def _may_be_noun(word: str) -> bool:
    if _OPENS_PHRASE.fullmatch(word) or word in _never_nouns():
        return False
    return _is_always_noun(word) or _lemmas().get(word.title(), "unknown")[0].isupper()


def _is_adjective(word: str) -> bool:
    """Inflected, as before a noun. Its lemma is no infinitive."""
    lemma = _lemmas().get(word, "")
    return bool(_INFLECTED.search(word)) and lemma.islower() and lemma != word and lemma[-1] != "n"


@cache
def _never_nouns() -> frozenset[str]:
    """The hundred commonest words are none, though the dictionary knows *das Ich* and *das Aus*."""
    import wordfreq

    return frozenset(wordfreq.top_n_list("de", 100))


@cache
def _lemmas() -> Mapping[str, str]:
    from simplemma.strategies import DefaultDictionaryFactory

    return DefaultDictionaryFactory().get_dictionary("de")
