"""What a study makes of its pattern: its clusters, its controls, and the words for its parts."""

from dataclasses import dataclass, field
from functools import cache

from corpora.language.lemmas import verb_lemma
from corpora.language.names import ENGLISH
from corpora.language.particles import PARTICLES
from corpora.language.phrases import Phrase
from corpora.units.patterns import Pattern, is_word

_NO_PROBE = "there is no probe, and the interval already holds the noise of each word's other uses"
_NO_PLACEBO = "the word in the brackets varies, so no other word can take its place"
_NO_SINGLE_WORD = "a single word cannot take the place of several"
_ABOUT_SLOPES = ("shuffled", "permuted", "resampled", "dimensions", "placebo")

parse_pattern = cache(Pattern.parse)


def is_verb_and_word(pattern: Pattern) -> bool:
    """Whether it is the paper's kind of pattern, as "VERB [up]" is."""
    return not pattern.tokens and pattern.parts == Phrase(("VERB",), (pattern.word or "",))


def is_particle(pattern: Pattern) -> bool:
    """Whether the word in the brackets forms phrasal verbs in English."""
    return pattern.language == ENGLISH and pattern.word in PARTICLES


def takes_placebos(pattern: Pattern) -> bool:
    return bool(pattern.word) and len(pattern.read) == 1 and not pattern.is_one_phrase


def cluster_of(phrase: Phrase, pattern: Pattern) -> str:
    """The word by which phrases depend on each other, as a lemma if it is a verb."""
    if not phrase.words:
        return ""
    if not pattern.word:
        slot, word = pattern.parts.read[-1], phrase.read[-1]
    else:
        place = _cluster_place(pattern)
        slot, words = pattern.slots[place], phrase.words
        if pattern.tokens and any("OP" in token for token in pattern.tokens.tokens[:place]):
            place += len(words) - len(pattern.slots)  # so count from the end
        word = words[max(0, min(place, len(words) - 1))]
    return verb_lemma(word, pattern.language) if slot in ("VERB", "AUX") else word


def _cluster_place(pattern: Pattern) -> int:
    """The first verb, or else the first slot that is open."""
    if "VERB" in pattern.slots:
        return pattern.slots.index("VERB")
    return next((place for place, slot in enumerate(pattern.slots) if not is_word(slot)), 0)


@dataclass(frozen=True)
class Wording:
    """How verdicts and reports speak of a construction. The defaults suit verb + *up*.

    `meaningless` says, by control, why it cannot apply.
    """

    name: str = "verb + “up”"
    word: str = "“up”"
    elsewhere: str = "standalone “up”"
    outcome: str = "logit"
    unit: str = "logits"
    lead: str = "verb"  # the words before the bracket
    cluster: str = "verb"
    are_built_on: str = "are forms of"  # said of phrases and their clusters
    place: str = "after a verb"  # where placebos stand
    placebo: str = "verb + “{}”"
    shuffled: str = "probes trained on shuffled labels"
    is_one_phrase: bool = False
    meaningless: dict[str, str] = field(default_factory=dict)

    @property
    def axis(self) -> str:
        return self.outcome.capitalize()

    @property
    def has_probe(self) -> bool:
        return self.outcome == "logit"

    def fill(self, text: str, **more: object) -> str:
        """`text` with the fields in place of their names in braces."""
        return text.format_map(vars(self) | more)


def wording_of(pattern: Pattern) -> Wording:
    word = f"“{pattern.word}”" if pattern.word else "the word in the brackets"
    elsewhere = f"standalone {word}" if pattern.word else "the same word elsewhere"
    if is_verb_and_word(pattern):
        return Wording(f"verb + {word}", word, elsewhere)
    before, _, after = pattern.parts
    is_by_verb = pattern.word and "VERB" in pattern.slots
    return Wording(
        name=f"“{pattern.parts.bracketed}”" + " (a spaCy pattern)" * bool(pattern.tokens),
        word=word,
        elsewhere=elsewhere,
        outcome="logit" if pattern.word else "similarity",
        unit="logits" if pattern.word else "points",
        lead="opening",
        cluster="verb" if is_by_verb else "word" if pattern.word else "bracketed word",
        are_built_on="are built on",
        place="in its place",
        placebo=f"“{Phrase(before, ('{}',), after).bracketed}”",
        shuffled=Wording.shuffled if pattern.word else "shuffled references",
        is_one_phrase=pattern.is_one_phrase,
        meaningless=_meaningless(pattern),
    )


def _meaningless(pattern: Pattern) -> dict[str, str]:
    if pattern.is_one_phrase:
        return dict.fromkeys(_ABOUT_SLOPES, "one phrase has no slope to check")
    if not pattern.word:
        return {"placebo": _NO_PLACEBO, "resampled": _NO_PROBE}
    return {} if takes_placebos(pattern) else {"placebo": _NO_SINGLE_WORD}
