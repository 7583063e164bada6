"""Slices of the reference data, each of which can be cut at any multiple of its small size."""

import json
import shutil
from itertools import cycle
from pathlib import Path

import pandas as pd

from corpora.opening import open_corpus
from corpora.responses.published.provo import MEASURES_FILE

_DOCUMENT_WORDS = 2_000


def write_inputs(data: Path, folder: Path, scale: int) -> None:
    """The files that the features name, at `scale` times their small size."""
    folder.mkdir(parents=True)
    documents = _documents(data, 250 * scale)
    for name, share in (("long", 1), ("medium", 10), ("short", 50)):
        lines = (json.dumps({"text": text}) + "\n" for text in documents[::share])
        (folder / f"{name}.jsonl").write_text("".join(lines))
    _clips(data / "speech/common-voice/en").head(2 * scale).to_csv(
        folder / "common-voice.csv", index=False
    )
    _write_timit(data / "speech/timit-sample", folder, scale)
    _write_confusions(data / "listening/confusions", folder, 40 * scale)
    _write_provo(data / "reading/provo", folder / "provo", 5 * scale)
    _write_times(data / "speech/reference-words.csv", folder / "read-speech.ctm")
    (folder / "read-speech").symlink_to(data / "speech/gigaspeech-layout")


def _documents(data: Path, count: int) -> list[str]:
    """Stretches of whole paragraphs, in turn from the start of each novel."""
    novels = open_corpus(str(data / "text/corpus/novels_eltec.jsonl.gz")).entries()
    others = open_corpus(str(data / "text/corpus/novels_100en.jsonl.gz")).entries()
    sources = cycle([iter(novel.text.splitlines()) for novel in (*novels, *others)])
    documents: list[str] = []
    while len(documents) < count:
        lines, words = [], 0
        for line in next(sources):
            lines.append(line)
            if (words := words + len(line.split())) >= _DOCUMENT_WORDS:
                documents.append("\n".join(lines))
                break
    return documents


def _clips(source: Path) -> pd.DataFrame:
    clips = pd.read_csv(source / "manifest.csv")
    return clips.assign(audio=[source / name for name in clips["audio"]])


def _write_times(words: Path, ctm: Path) -> None:
    table = pd.read_csv(words, keep_default_na=False)
    table = table.assign(channel=1, duration=(table["end"] - table["start"]).round(5))
    columns = ["segment", "channel", "start", "duration", "word"]
    table[columns].to_csv(ctm, sep=" ", header=False, index=False)


def _write_timit(source: Path, folder: Path, scale: int) -> None:
    """Speakers take turns, so that a few clips still have several."""
    clips = _clips(source).iloc[::-1]
    clips = clips.assign(turn=clips.groupby("speaker").cumcount()).sort_values(["turn", "id"])
    clips = clips.drop(columns="turn")
    clips.head(5 * scale).to_csv(folder / "timit.csv", index=False)
    _write_times(source / "reference-words.csv", folder / "timit.ctm")
    words = pd.read_csv(source / "reference-words.csv", keep_default_na=False)
    words = words.drop_duplicates(["segment", "word"]).query("index == 2")
    words = words.rename(columns={"segment": "id", "start": "word_start", "end": "word_end"})
    items = clips.merge(words.drop(columns="index")).assign(occurrence=1)
    items.head(scale).to_csv(folder / "timit-words.csv", index=False)


def _write_confusions(source: Path, folder: Path, count: int) -> None:
    stimuli = pd.read_csv(source / "stimuli.csv").sample(count, random_state=0)
    stimuli = stimuli.rename(columns={"Onset_s": "word_start", "Offset_s": "word_end"})
    stimuli = stimuli.assign(File=[source / name for name in stimuli["File"]])
    stimuli.assign(text=stimuli["Target"]).to_csv(folder / "noisy-words.csv", index=False)
    trials = pd.read_csv(source / "trials.csv")
    trials[trials["ID"].isin(stimuli["ID"])].to_csv(folder / "trials.csv", index=False)


def _write_provo(source: Path, folder: Path, passages: int) -> None:
    (folder / "texts").mkdir(parents=True)
    for number in range(1, passages + 1):
        shutil.copyfile(source / f"texts/{number}.txt", folder / f"texts/{number}.txt")
    as_text = {"sep": "\t", "quoting": 3}
    table = pd.read_csv(source / "derived_word_measures.tsv.gz", keep_default_na=False, **as_text)
    table[table["text_id"] <= passages].to_csv(folder / MEASURES_FILE, index=False, **as_text)
