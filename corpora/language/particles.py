"""Short words that follow verbs. `PARTICLES` and `PLACEBOS` are English."""

from corpora.language.names import ENGLISH

PARTICLES = (
    *("up", "out", "off", "down", "in", "on"),
    *("over", "back", "away", "around", "through", "along"),
)
PLACEBOS = ("the", "a", "his")  # they follow verbs often, and form no phrasal verb

_PLACEBOS = {
    ENGLISH: PLACEBOS,
    "de": ("die", "das", "eine"),  # "ein" is also a particle
    "nl": ("de", "het", "een"),
    "fr": ("le", "la", "un"),
    "es": ("el", "la", "un"),
    "ca": ("el", "la", "un"),
    "it": ("il", "la", "un"),
    "pt": ("o", "um", "uma"),
    **dict.fromkeys(("da", "no", "sv"), ("en", "den", "sin")),
}


def placebos_of(language: str) -> tuple[str, ...]:
    """The language's default placebo words, if it has any."""
    return _PLACEBOS.get(language, ())
