"""A language's code and its name, from whatever a person or a corpus calls it."""

from functools import cache

ENGLISH = "en"

# Corpora and models use these for one language.
_SAME = {"nb": "no", "fil": "tl"}
_NO_LANGUAGE = {None, "mul", "mis", "zxx"}


@cache
def language_code(written: str) -> str | None:
    """The shortest ISO 639 code, or None if `written` is no language's code or name.

    >>> {language_code(name) for name in ("DE", "German", "Deutsch", "de-AT", "deu", "ger")}
    {'de'}
    """
    if written == ENGLISH:
        return ENGLISH
    import langcodes

    tag = written.strip().partition(".")[0].replace("_", "-")  # as in de_DE.UTF-8
    if langcodes.tag_is_valid(first := tag.partition("-")[0]):
        found = langcodes.Language.get(first)
    else:
        try:
            found = langcodes.find(written)
        except LookupError:
            return None
    code = found.prefer_macrolanguage().language
    return None if code in _NO_LANGUAGE else _SAME.get(str(code), code)


@cache
def language_name(code: str) -> str:
    """Its name in English."""
    if code == ENGLISH:
        return "English"
    import langcodes

    return langcodes.Language.get(code, normalize=False).language_name()
