"""Recognising a data set of responses from its path."""

from pathlib import Path

from corpora.errors import InputError
from corpora.io.files import files_under, suffix_of
from corpora.io.tables import NO_CHOICE, TABLE_SUFFIXES, Chosen, columns_of
from corpora.responses import tidy
from corpora.responses.dataset import Dataset
from corpora.responses.published import dundee, naturalstories, pereira, provo
from corpora.responses.published.realignment import realigned

_LAYOUTS = (
    "Natural Stories (all_stories.tok), Provo, Dundee (tx01wrdp.dat), Pereira"
    " (data_243sentences.mat), a tidy table, or a folder with words.csv and scans.csv"
)


def open_responses(
    path: Path, first_scan: float | None = None, chosen: Chosen = NO_CHOICE
) -> Dataset:
    if not path.exists():
        raise InputError(f"There are no responses at {path}. Check --data.")
    if path.is_file() and path.name.lower() == provo.PUBLISHED_FILE:
        return provo.read_published(path)
    if path.is_file() and not _holds_scans(path):
        return realigned(tidy.read_tidy(path, chosen))

    listed = files_under(path if path.is_dir() else path.parent)
    files = {file.name.lower().removesuffix(".gz"): file for file in listed}
    if path.is_file():
        return naturalstories.read_scans(path, files, first_scan)
    if naturalstories.WORDS_FILE in files:
        if not files.keys() & naturalstories.READING_TIMES.keys():
            for file in listed:
                if suffix_of(file) in TABLE_SUFFIXES and _holds_scans(file):
                    return naturalstories.read_scans(file, files, first_scan)
        return realigned(naturalstories.read_reading_times(files))
    if provo.PUBLISHED_FILE in files:
        return provo.read_published(files[provo.PUBLISHED_FILE])
    if measures := [file for name, file in files.items() if name.endswith(provo.MEASURES_FILE)]:
        return provo.read_measures(measures[0])
    if any(map(dundee.TEXT_FILE.fullmatch, files)):
        return dundee.read_dundee(files)
    if subjects := [file for file in listed if pereira.DATA_FILE.fullmatch(file.name)]:
        return pereira.read_pereira(subjects)
    stems = {name.split(".")[0]: file for name, file in files.items()}
    if "words" in stems and "scans" in stems:
        return tidy.read_tidy_series(stems["words"], stems["scans"], chosen)
    seen = ", ".join(file.name for file in listed[:5]) or "no files"
    raise InputError(f"{path} is not a known data set. Found: {seen}. What works: {_LAYOUTS}.")


def _holds_scans(path: Path) -> bool:
    return "t_1" in columns_of(path, naturalstories.SCAN_COLUMNS)
