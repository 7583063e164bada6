"""Common Voice: a manifest for each split beside `clips/`, or for spontaneous speech `audios/`."""

from functools import partial
from pathlib import Path

from corpora.errors import InputError
from corpora.io.files import suffix_of
from corpora.io.tables import TABLE_SUFFIXES, columns_of
from corpora.layouts import Layout, Location
from corpora.records import Corpus, ReadOptions
from corpora.speech.columns import NEEDED, ROLES
from corpora.speech.manifest import read_manifest
from corpora.speech.paths import indexed_corpus


def open_common_voice(location: Location, options: ReadOptions) -> Corpus | None:
    folder = location.path if location.path.is_dir() else location.path.parent
    only = None
    if (folder / "clips").is_dir():
        path, clips = _scripted_manifest(location, options.split), "clips/"
    elif (folder / "audios").is_dir():
        path = next((f for f in location.top_files if f.name.startswith("ss-corpus-")), None)
        clips, only = "audios/", {"split": options.split} if options.split else None
    else:
        return None
    if path is None or suffix_of(path) not in TABLE_SUFFIXES:
        return None
    if not {"client_id", *(only or ())} <= set(columns_of(path, NEEDED)):
        return None
    # The column `segment` names a sub-corpus.
    chosen = {"id": "", **options.chosen}
    read = partial(read_manifest, path, chosen, options.language, clips=clips, only=only)
    return indexed_corpus("Common Voice", location, [path], options, read, ("split",), ROLES)


def _scripted_manifest(location: Location, split: str | None) -> Path | None:
    if not location.path.is_dir():
        if split and split != location.path.stem:
            raise InputError(f"--split {split} contradicts {location.path}. Give its folder.")
        return location.path
    path = location.path / f"{split or 'validated'}.tsv"
    if split and not path.exists():
        raise InputError(f"{path} does not exist. Check --split.")
    return path if path.exists() else None


LAYOUT = Layout("Common Voice", 30, open_common_voice)
