"""Which of a data set's columns hold the text, the audio and the names."""

import json
from typing import Any

import pyarrow as pa

from corpora.errors import InputError
from corpora.io.tables import find_column
from corpora.records import ReadOptions
from corpora.speech.columns import ID_COLUMNS, RECORDING_COLUMNS, SPEAKER_COLUMNS, TEXT_COLUMNS
from corpora.text.documents import DOCUMENT_COLUMNS


def audio_columns(schema: pa.Schema) -> list[str]:
    """`datasets` stores an image in the same shape as audio, and says which it is."""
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


def choose_columns(schema: pa.Schema, name: str, options: ReadOptions) -> dict[str, str]:
    """The column of each role that has one."""
    audio, plain = audio_columns(schema), plain_columns(schema)
    choices = (
        [options.text_column]
        if options.text_column
        else TEXT_COLUMNS
        if audio
        else DOCUMENT_COLUMNS
    )
    text = find_column(plain, choices)
    if text is None:
        raise InputError(
            f"{name} has no column '{choices[0]}'. Choose one with --text-column: "
            f"{', '.join(plain)}."
        )
    if not audio:
        return {"text": text}
    names = {"id": ID_COLUMNS, "recording": RECORDING_COLUMNS, "speaker": SPEAKER_COLUMNS}
    found = {role: find_column(plain, choices) for role, choices in names.items()}
    return {"audio": audio[0], "text": text} | {role: c for role, c in found.items() if c}
