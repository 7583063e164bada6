"""Recognising a corpus from its path."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from corpora.audio import AUDIO_SUFFIXES
from corpora.errors import InputError, first_line
from corpora.files import digest, files_under, json_lines, open_text, stamp, suffix_of
from corpora.records import Corpus, Drop, Entries, ReadOptions
from corpora.speech import folder, gigaspeech, kaldi, lhotse, librispeech, manifest
from corpora.tables import columns_of, find_column, table_chunks
from corpora.text import JSON_SUFFIXES, TABLE_SUFFIXES, TEXT_SUFFIXES, read_documents

SAMPLE = "sample"
SAMPLE_FOLDER = Path(__file__).parent / "data" / "sample"

_HUB_NAME = re.compile(r"[\w][\w.-]*/[\w.-]+")
_NOT_CORPUS_TEXT = re.compile(r"(readme|licen[sc]e|copying|dataset_info)\b", re.IGNORECASE)
_LAYOUTS = (
    "GigaSpeech, LibriSpeech, Common Voice, a Kaldi folder, lhotse manifests, a CSV or JSON Lines "
    "manifest, audio beside .txt, .lab, .TextGrid, .srt or .vtt files, Parquet, or text files"
)


def canonical_name(corpus: str) -> str:
    """An absolute path, a hub name or `sample`: the same corpus from any working directory."""
    path = Path(corpus).expanduser()
    if corpus == SAMPLE:
        return corpus
    if path.exists():
        return str(path.resolve())
    if (
        _HUB_NAME.fullmatch(corpus)
        and not path.parent.exists()
        and suffix_of(path) not in TEXT_SUFFIXES
    ):
        return corpus
    raise InputError(
        f"There is no corpus at {path.resolve()}. Give a path, or a hub name (owner/name)."
    )


def open_corpus(corpus: str, options: ReadOptions | None = None) -> Corpus:
    options = options or ReadOptions()
    name = canonical_name(corpus)
    path = SAMPLE_FOLDER if name == SAMPLE else Path(name)
    if not path.is_absolute():
        from corpora.hub import open_hub  # `datasets` takes seconds to import

        return open_hub(name, options.subset, options.split, options.text_column, options.spool)
    if found := _gigaspeech_manifest(path):
        _refuse("split", options.split, "GigaSpeech")
        return gigaspeech.open_gigaspeech(found, options.subset)
    opened = _open_folder(path, options) if path.is_dir() else _open_file(path, options)
    _refuse("subset", options.subset, opened.kind)
    if opened.kind != "Common Voice":
        _refuse("split", options.split, opened.kind)
    return opened


def _refuse(flag: str, value: str | None, kind: str) -> None:
    if value:
        raise InputError(f"--{flag} does not apply to this corpus ({kind}). Leave it out.")


def _gigaspeech_manifest(path: Path) -> Path | None:
    if path.is_dir():
        return next((f for f in path.iterdir() if f.name.lower() == gigaspeech.MANIFEST_NAME), None)
    if path.suffix.lower() != ".json":
        return None
    with open_text(path) as stream:
        return path if re.search(r'"audios"\s*:\s*\[', stream.read(4096)) else None


def _open_folder(root: Path, options: ReadOptions) -> Corpus:
    speech = partial(_speech, options)
    top = sorted(file for file in root.iterdir() if file.is_file() and file.name[0] != ".")
    if (root / "wav.scp").exists():
        return speech("Kaldi", top, partial(kaldi.read_kaldi, root))
    if (root / "clips").is_dir() and (options.split or (root / "validated.tsv").exists()):
        return _open_file(root / f"{options.split or 'validated'}.tsv", options)
    if found := lhotse.manifests_named(top, "supervision") or lhotse.manifests_named(top, "cuts"):
        return _open_lhotse(found, options)
    if listed := [file for file in top if _is_manifest(file)]:
        if len(listed) > 1:
            names = ", ".join(file.name for file in listed)
            raise InputError(f"{root} has several manifests ({names}). Give one as the corpus.")
        return _open_file(listed[0], options)

    files = files_under(root)
    if chapters := [f for f in files if f.name.endswith(librispeech.TRANSCRIPT_ENDING)]:
        return speech("LibriSpeech", chapters, partial(librispeech.read_librispeech, chapters))
    pairs = folder.pair_with_transcripts(files)
    if any(pairs.values()):
        return speech("audio folder", files, partial(folder.read_folder, root, pairs, options.tier))
    texts = [
        f for f in files if suffix_of(f) in TEXT_SUFFIXES and not _NOT_CORPUS_TEXT.match(f.name)
    ]
    if texts and not pairs:
        return _open_text_or_parquet(texts, options)
    kinds = Counter(suffix_of(file) or "no suffix" for file in files).most_common(5)
    seen = ", ".join(f"{count} {suffix}" for suffix, count in kinds) or "no files"
    raise InputError(f"{root} is not a known corpus. Found: {seen}. What works: {_LAYOUTS}.")


def _open_file(path: Path, options: ReadOptions) -> Corpus:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check --split.")
    if lhotse.manifests_named([path], "supervision", "cuts") and not _is_manifest(path):
        return _open_lhotse([path], options)
    if _is_manifest(path):
        is_common_voice = (path.parent / "clips").is_dir() and "client_id" in _columns(path)
        kind, clips = ("Common Voice", "clips/") if is_common_voice else ("manifest", "")
        read = partial(manifest.read_manifest, path, options.text_column, clips)
        return _speech(options, kind, [path], read)
    if suffix_of(path) not in TEXT_SUFFIXES:
        raise InputError(f"{path} is not a known corpus. What works: {_LAYOUTS}.")
    return _open_text_or_parquet([path], options)


def _open_lhotse(manifests: list[Path], options: ReadOptions) -> Corpus:
    if "supervision" not in manifests[0].name:
        return _speech(options, "lhotse", manifests, partial(lhotse.read_cuts, manifests))
    beside = sorted(manifests[0].parent.iterdir())
    recordings = lhotse.manifests_named(beside, "recording", "audio.json")
    read = partial(lhotse.read_supervisions, manifests, recordings)
    return _speech(options, "lhotse", manifests + recordings, read)


def _open_text_or_parquet(files: list[Path], options: ReadOptions) -> Corpus:
    parquet = [file for file in files if suffix_of(file) == ".parquet"]
    if parquet and _packs_audio(parquet[0]):
        from corpora.hub import open_parquet

        return open_parquet(parquet, options.text_column, options.spool)
    read = partial(read_documents, files, options.text_column)
    return Corpus("text", False, digest(stamp(files), options.text_column), read)


def _speech(
    options: ReadOptions, kind: str, files: list[Path], read: Callable[[], Entries]
) -> Corpus:
    return Corpus(kind, True, digest(stamp(files), options.text_column, options.tier), read)


def _packs_audio(path: Path) -> bool:
    try:
        schema = pq.read_schema(path)
    except pa.ArrowInvalid as error:
        raise InputError(f"Could not read {path} as Parquet ({first_line(error)}).") from error
    return any(pa.types.is_struct(f.type) and f.type.get_field_index("bytes") >= 0 for f in schema)


def _columns(path: Path) -> list[str]:
    return columns_of(path, {"audio": manifest.AUDIO_COLUMNS, "text": manifest.TEXT_COLUMNS})


def _is_manifest(path: Path) -> bool:
    """Whether the first rows name audio files; a text corpus may have a `path` column too."""
    if suffix_of(path) in JSON_SUFFIXES:
        rows = [line[1] for line in islice(json_lines(path), 5) if not isinstance(line, Drop)]
        cells = [row[name] for row in rows if (name := find_column(row, manifest.AUDIO_COLUMNS))]
    elif suffix_of(path) in TABLE_SUFFIXES and find_column(_columns(path), manifest.AUDIO_COLUMNS):
        chunks = table_chunks(path, {"audio": manifest.AUDIO_COLUMNS}, rows=5)
        cells = [cell for chunk in islice(chunks, 1) for cell in chunk.get("audio", ())]
    else:
        return False
    return any(
        Path(str(cell)).suffix.lower() in AUDIO_SUFFIXES | {".m4a", ".mp4"} for cell in cells
    )
