"""Word vectors for a user's own sentences or clips, with no study around them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpora.errors import InputError, UnusableError
from corpora.io.audio import load_audio
from corpora.language.transcripts import clean_transcript
from corpora.language.words import fold, word_spans
from corpora.passages import Passage, Target, View
from corpora.records import AudioSpan, Drop
from speechprobe.models.sources import ALIGNER_MODEL, locate_model
from speechprobe.study.machine.loading import Hardware, get_aligner, get_reader, read_within_memory
from speechprobe.study.networks import Network
from speechprobe.study.settings import ALIGNERS, Settings


@dataclass(frozen=True)
class WordVectors:
    """Row i of `words` goes with row i of each component's (word, layer, dimension) array."""

    words: pd.DataFrame
    vectors: dict[str, NDArray[np.float32]]
    dropped: list[Drop]


def read_words(
    texts: Sequence[str], audio: list[Path] | None, word: str | None, settings: Settings
) -> WordVectors:
    [model] = settings.model
    files, hardware = locate_model(model.name, model.revision), Hardware.of(settings)
    if (files.family == "text") != (audio is None) or (
        audio is not None and len(audio) != len(texts)
    ):
        raise InputError(
            "A speech model needs one audio file for each text, and a language model needs none."
        )
    if settings.aligner not in ALIGNERS:
        raise InputError(
            "Word vectors take the aligner ctc or whisperx. For imported times, run a study."
        )
    passages, dropped = {}, []
    for index, text in enumerate(texts):
        try:
            passages[index] = _passage(index, text, audio[index] if audio else None, word, settings)
        except UnusableError as error:
            dropped.append(Drop.because(str(index), error))

    views = [
        View(name) for name in files.components if name in (settings.component or files.components)
    ]
    if not views:
        raise InputError(
            f"{model.name} has no {settings.component[0]}. It has: {', '.join(files.components)}."
        )
    reader = get_reader(Network.of(files, settings).recipe, files.download(), hardware)
    found: dict[tuple[View, str], NDArray[np.float32]] = {}
    for view, id, vectors in read_within_memory(
        reader, [p for p in passages.values() if p.targets], views
    ):
        if isinstance(vectors, Drop):
            dropped.append(vectors)
        else:
            found[view, id] = vectors
    kept = [
        (i, t)
        for i, p in passages.items()
        for t in p.targets
        if all((v, t.id) in found for v in views)
    ]
    if not kept:
        raise InputError(
            "No word could be read:"
            f" {dropped[0].reason if dropped else 'the texts do not have it'}."
        )
    words = pd.DataFrame([_word_row(index, passages[index].text, target) for index, target in kept])
    stacked = {
        view.component: np.stack([found[view, target.id] for _, target in kept]) for view in views
    }
    return WordVectors(words if audio else words.drop(columns=["start", "end"]), stacked, dropped)


def _word_row(index: int, text: str, target: Target) -> dict[str, object]:
    place = {name: getattr(target, name) for name in ("char_start", "char_end", "start", "end")}
    word = text[target.char_start : target.char_end]
    return {"index": index, "text": text, "word": word, **place}


def _passage(
    index: int, text: str, file: Path | None, word: str | None, settings: Settings
) -> Passage:
    samples, timed = None, []
    places: list[tuple[int, int, float, float]] = [(*span, 0.0, 0.0) for span in word_spans(text)]
    if file:
        text, samples = clean_transcript(text), load_audio(AudioSpan(str(file)))
        aligner = get_aligner(
            settings.aligner, locate_model(ALIGNER_MODEL).download(), Hardware.of(settings)
        )
        timed = aligner.align(text, samples)
        places = [(w.char_start, w.char_end, w.start, w.end) for w in timed]
    targets = [
        Target(f"{index}:{first}-{last}", first, last, start, end)
        for first, last, start, end in places
        if word is None or fold(text[first:last]) == fold(word)
    ]
    return Passage(text, tuple(targets), samples, tuple(timed))
