"""Common Voice: a manifest for each split, beside a folder of clips."""

from dataclasses import replace
from functools import partial

from corpora.errors import InputError
from corpora.layouts import Layout, Location, speech_corpus
from corpora.records import Corpus, ReadOptions
from corpora.speech.manifest import is_manifest, manifest_columns, read_manifest


def open_common_voice(location: Location, options: ReadOptions) -> Corpus | None:
    path = location.path
    if path.is_dir():
        path = path / f"{options.split or 'validated'}.tsv"
    if not (path.parent / "clips").is_dir():
        return None
    if options.split and not path.exists():
        raise InputError(f"{path} does not exist. Check --split.")
    if not (path.exists() and is_manifest(path) and "client_id" in manifest_columns(path)):
        return None
    read = partial(read_manifest, path, options.text_column, "clips/")
    return replace(speech_corpus("Common Voice", [path], options, read), parts=("split",))


LAYOUT = Layout("Common Voice", 30, open_common_voice)
