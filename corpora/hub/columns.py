"""Which of a data set's columns hold the text, the audio and the names."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from corpora.errors import InputError
from corpora.io.tables import Chosen, assign_roles, column_name, find_column
from corpora.speech.columns import ID_COLUMNS, RECORDING_COLUMNS, SPEAKER_COLUMNS, TEXT_COLUMNS
from corpora.text.documents import DOCUMENT_COLUMNS

_TEXT_ROLES = {"text": DOCUMENT_COLUMNS}
_SPEECH_ROLES = {
    "text": TEXT_COLUMNS,
    "id": (*ID_COLUMNS, "segment"),
    "speaker": SPEAKER_COLUMNS,
    "recording": RECORDING_COLUMNS,
}
_CUTS = ("start", "end", "duration", "channel")


def audio_columns(schema: pa.Schema) -> list[str]:
    """The columns of audio. `datasets` stores images in the same shape, but says which is which."""
    features = _features(schema)
    return [
        field.name
        for field in schema
        if pa.types.is_struct(field.type)
        and field.type.get_field_index("bytes") >= 0
        and features.get(field.name, {}).get("_type", "Audio") == "Audio"
    ]


def plain_columns(schema: pa.Schema) -> list[str]:
    """Those that have one word, sentence, number or date in a cell."""
    kinds = ("string", "large_string", "string_view", "integer", "floating", "decimal", "boolean")
    tests = [getattr(pa.types, f"is_{kind}") for kind in (*kinds, "temporal", "dictionary", "null")]
    return [field.name for field in schema if any(test(field.type) for test in tests)]


def class_names(schema: pa.Schema) -> dict[str, dict[str, str]]:
    """For each column of class numbers, such as GigaSpeech's `source`, what they stand for."""
    return {
        column: {"-1": ""} | {str(number): name for number, name in enumerate(feature["names"])}
        for column, feature in _features(schema).items()
        if feature.get("_type") == "ClassLabel" and "names" in feature
    }


def _features(schema: pa.Schema) -> dict[str, dict[str, Any]]:
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = described.get("info", {}).get("features") or {}
    return {name: feature for name, feature in features.items() if isinstance(feature, dict)}


def choose_columns(schema: pa.Schema, name: str, chosen: Chosen) -> dict[str, str]:
    """The column of each role that has one. With none for `audio`, the data set is text."""
    plain, audio = plain_columns(schema), _choose_audio(audio_columns(schema), name, chosen)
    # A document is named after its content, unless the user names a column.
    usual = _SPEECH_ROLES if audio else _TEXT_ROLES | ({"id": ()} if chosen.get("id") else {})
    roles = assign_roles(plain, usual, chosen, name)
    if "text" not in roles:
        raise InputError(
            f"{name} has no column 'text'. Choose one with --column text=NAME: {', '.join(plain)}."
        )
    if cut := next((role for role in _CUTS if audio and chosen.get(role)), None):
        raise InputError(
            f"--column {cut} does not apply to {name}, whose rows each hold their own clip. Leave "
            "it out."
        )
    return {"audio": audio} | roles if audio else roles


def attribute_names(columns: Iterable[str], roles: Mapping[str, str]) -> dict[str, str]:
    """The name under which each column that has no role is kept, as for a table on disk."""
    names: dict[str, str] = {}
    for column in columns:
        if column not in roles.values():
            name = column_name(column)
            while name in {"audio", *_SPEECH_ROLES, *names.values()}:
                name += "_"
            names[column] = name
    return names


def _choose_audio(columns: list[str], name: str, chosen: Chosen) -> str | None:
    if chosen.get("audio") == "" or not (columns or "audio" in chosen):
        return None
    if found := find_column(columns, [chosen.get("audio", "audio")]):
        return found
    if len(columns) == 1 and "audio" not in chosen:
        return columns[0]
    problem = (
        f"no audio in '{chosen['audio']}'" if "audio" in chosen else "several columns of audio"
    )
    raise InputError(
        f"{name} has {problem}. Choose with --column audio=NAME among those that hold audio: "
        f"{', '.join(columns) or 'none'}."
    )
