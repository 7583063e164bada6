"""Printing where not every character exists, as in a file that Windows redirects output to."""

import codecs
import io
import sys

_PLAIN = str.maketrans({"−": "-", "–": "-", "×": "x", "’": "'", "“": '"', "”": '"'})


def print_in_any_encoding() -> None:
    """A minus sign that the encoding lacks becomes a hyphen, so that no number loses its sign."""
    codecs.register_error("plain", _spell_plainly)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="plain")


def _spell_plainly(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end].translate(_PLAIN)
    return lacking.encode("ascii", "backslashreplace").decode(), error.end
