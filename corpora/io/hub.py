"""Corpora read through `datasets`: by hub name, or as local Parquet with audio inside."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets
from datasets.utils.file_utils import xopen
from huggingface_hub import HfApi
from huggingface_hub.errors import GatedRepoError, HFValidationError

from corpora.errors import InputError, first_line
from corpora.io.files import digest, replacing, stamp
from corpora.io.tables import find_column
from corpora.language.transcripts import utterance
from corpora.records import AudioSpan, Corpus, Entries, Segment
from corpora.speech.manifest import ID_COLUMNS, RECORDING_COLUMNS, SPEAKER_COLUMNS, TEXT_COLUMNS
from corpora.text.documents import DOCUMENT_COLUMNS, document

_BATCH_ROWS = 64


@dataclass(frozen=True)
class _Stream:
    """The arguments of `datasets.load_dataset`."""

    arguments: dict[str, Any]
    split: str

    def open(self, columns: list[str] | None = None) -> Any:
        arguments = dict(self.arguments)
        if columns and hasattr(datasets.load_dataset_builder(**arguments).config, "columns"):
            arguments["columns"] = columns  # Parquet can skip the audio altogether
        return datasets.load_dataset(**arguments, split=self.split, streaming=True)

    def rows(self, columns: list[str]) -> Iterator[dict[str, Any]]:
        # Arrow format gives the audio's bytes undecoded, so that no decoder is needed.
        for batch in self.open(columns).with_format("arrow").iter(_BATCH_ROWS):
            yield from batch.select(columns).to_pylist()


def open_parquet(files: list[Path], text_column: str | None, spool: Path) -> Corpus:
    stream = _Stream({"path": "parquet", "data_files": [str(file) for file in files]}, "train")
    return _open(stream, stamp(files), text_column, spool)


def open_hub(
    name: str, subset: str | None, split: str | None, text_column: str | None, spool: Path
) -> Corpus:
    if subset and "gigaspeech" in name.lower():
        subset = subset.strip("{}").lower()
    try:
        commit = HfApi().dataset_info(name).sha
        stream = _Stream({"path": name, "name": subset, "revision": commit}, split or "train")
        return _open(stream, digest(name, commit, subset, split), text_column, spool)
    except (OSError, HFValidationError) as error:
        if isinstance(error, GatedRepoError) or "gated dataset" in str(error):
            raise InputError(
                f"The data set '{name}' is gated. Accept its terms at "
                f"https://huggingface.co/datasets/{name}, then run `hf auth login`."
            ) from error
        raise InputError(
            f"'{name}' is neither a path nor a data set that can be reached on huggingface.co "
            f"({first_line(error)}). Check the spelling and the network."
        ) from error
    except ValueError as error:
        cause = " ".join(str(error).splitlines()[:2])
        raise InputError(f"Choose a part of '{name}' with --subset and --split. {cause}") from error


def _open(stream: _Stream, fingerprint: str, text_column: str | None, spool: Path) -> Corpus:
    dataset = stream.open()
    features = dataset.features or dict.fromkeys(next(iter(dataset)))
    audio = next((name for name, kind in features.items() if _holds_audio(kind)), None)
    choices = [text_column] if text_column else TEXT_COLUMNS if audio else DOCUMENT_COLUMNS
    text = find_column(features, choices)
    if text is None:
        raise InputError(
            f"The corpus has no column '{choices[0]}'. Choose one with --text-column: "
            f"{', '.join(features)}."
        )
    fingerprint = digest(fingerprint, text)
    if audio is None:
        return Corpus(
            "text data set",
            False,
            fingerprint,
            lambda: (document(r[text]) for r in stream.rows([text])),
        )

    name, recording, speaker = (
        find_column(features, choices)
        for choices in (ID_COLUMNS, RECORDING_COLUMNS, SPEAKER_COLUMNS)
    )

    def row_id(number: int, row: dict[str, Any]) -> str:
        return str(row[name]) if name else f"row-{number:08d}"

    def entries() -> Entries:
        columns = [column for column in (text, name, recording, speaker) if column]
        for number, row in enumerate(stream.rows(columns)):
            id = row_id(number, row)
            # The audio is already cut. A row's times refer to the original recording.
            span = AudioSpan(str(spool / digest(fingerprint, id)))
            source = str(row[recording]) if recording else id
            yield utterance(id, source, row[text], span, row[speaker] if speaker else None)

    def fetch_audio(segments: Collection[Segment]) -> None:
        paths = {segment.id: Path(segment.audio.path) for segment in segments if segment.audio}
        missing = {id: path for id, path in paths.items() if not path.exists()}
        if not missing:
            return
        for number, row in enumerate(stream.rows([audio, name] if name else [audio])):
            if path := missing.pop(row_id(number, row), None):
                with replacing(path) as scratch:
                    scratch.write_bytes(_audio_bytes(row[audio] or {}))
            if not missing:
                return

    return Corpus("audio data set", True, digest(fingerprint, spool), entries, fetch_audio)


def _holds_audio(feature: object) -> bool:
    return isinstance(feature, datasets.Audio) or (isinstance(feature, dict) and "bytes" in feature)


def _audio_bytes(cell: dict[str, Any]) -> bytes:
    """No bytes for a row without audio, which is then dropped like any empty file."""
    if cell.get("bytes") or not cell.get("path"):
        return cell.get("bytes") or b""
    try:
        with xopen(cell["path"], "rb") as stream:
            return bytes(stream.read())
    except FileNotFoundError:
        return b""
