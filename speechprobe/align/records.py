"""Alignments in the form in which they are stored. A process that searches imports only this."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import TypeAdapter

from corpora.alignment import Alignment
from corpora.errors import UnusableError

if TYPE_CHECKING:
    from speechprobe.align.scores import Scores
    from speechprobe.align.search import Method

Record = dict[str, Any]

ALIGNMENT = TypeAdapter(Alignment)


class Heard(NamedTuple):
    """By key, each transcript with its scores, or the reason that its audio gave none."""

    clips: Mapping[str, "tuple[str, Scores] | Record"]
    method: "Method"


def to_record(outcome: Alignment | UnusableError) -> Record:
    if isinstance(outcome, UnusableError):
        return {"reason": outcome.reason, "detail": outcome.detail}
    return dict(ALIGNMENT.dump_python(outcome, mode="json"))


def search_all(heard: Heard) -> dict[str, Record]:
    from speechprobe.align.search import align_text  # numba takes a while to import

    def search(text: str, scores: "Scores") -> Record:
        try:
            return to_record(align_text(text, scores, heard.method))
        except UnusableError as error:
            return to_record(error)

    return {key: c if isinstance(c, dict) else search(*c) for key, c in heard.clips.items()}
