"""A wav2vec2-like model with a CTC head over letters."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForCTC, AutoTokenizer

from corpora.errors import InputError, UnusableError, first_line
from corpora.language.sounds.spelling import spoken_form
from corpora.language.words import fold, word_spans
from speechprobe.models.answers.letters import next_letters
from speechprobe.models.answers.protocol import Query, Scene, Transcript
from speechprobe.models.answers.speech import SpeechAnswerer
from speechprobe.models.answers.stages import Stage
from speechprobe.models.batching.padding import extract_features
from speechprobe.models.frame_encoder import FrameEncoder
from speechprobe.models.frames import Window
from speechprobe.models.protocol import Hardware, Options, Target

_STEM = ("feature_extractor", "encoder.pos_conv_embed")


class CtcAnswerer(SpeechAnswerer):
    """A unit's tokens are its letters and the separator that ends it."""

    def __init__(self, kind: Any, path: Path, options: Options, hardware: Hardware) -> None:
        self._model: FrameEncoder = kind(path, options, hardware)
        network = self._model.network
        self._head = _load_head(path).to(network.device)
        self._vocabulary, self._blank, self._separator = _load_letters(path)
        self.hop, self.batch_size = self._model.hop, self._model.batch_size
        self.blocks = {"encoder": [*map(Stage, network.encoder.layers)]}
        stem = [Stage(module) for name, module in network.named_modules() if name in _STEM]
        self.stages = stem + self.blocks["encoder"]

    def features(self, clips: Sequence[NDArray[np.float32]]) -> torch.Tensor:
        network = self._model.network
        rows = []
        for clip in clips:
            features = extract_features(self._model.extractor, clip)
            if (row := features.get("input_values")) is None:  # filter banks end in some padding
                frames = self._model.batcher.count_frames(features)
                row = features["input_features"][:frames].to(network.dtype)
            rows.append(row)
        return torch.stack(rows).to(network.device)

    def count_frames(self, window: Window) -> int:
        features = extract_features(self._model.extractor, window.samples)
        return self._model.batcher.count_frames(features)

    def opening(self, window: Window) -> list[int]:
        return []

    def tokens_through(self, window: Window, target: Target) -> tuple[list[int], int]:
        text, first = window.passage.text, window.text_before(target)
        spans = [s for s in word_spans(text) if first <= s[0] and s[1] <= target.char_end]
        inside = [span for span in spans if span[0] >= target.char_start]
        if not inside or (inside[0][0], inside[-1][1]) != (target.char_start, target.char_end):
            raise UnusableError("unit is not made of whole words")
        letters = [self._letters(text[slice(*span)], window.passage.language) for span in spans]
        return [n for word in letters for n in word], sum(map(len, letters[-len(inside) :]))

    def choices(
        self, scene: Scene, inputs: torch.Tensor, queries: Sequence[Query]
    ) -> list[torch.Tensor]:
        return self.choices_in(scene, self.frames(inputs), queries)

    def frames(self, inputs: torch.Tensor) -> torch.Tensor:
        """Log-probabilities as (row, frame, vocabulary)."""
        logits: torch.Tensor = self._head(self._model.network(inputs)[0].float())
        return logits.log_softmax(dim=-1)

    def read_off(self, frames: torch.Tensor) -> str:
        """The likeliest token of each frame, without repeats and blanks."""
        tokens = [token for token, _ in groupby(frames.argmax(dim=-1).tolist())]
        return " ".join(self.spell(tokens).split())

    def spell(self, tokens: list[int]) -> str:
        letters = {token: letter for letter, token in self._vocabulary.items()}
        letters |= {self._separator: " ", self._blank: ""}
        return "".join(letters.get(token, "") for token in tokens)

    def transcribe(self, scenes: Sequence[Scene]) -> Iterator[Transcript]:
        for scene in scenes:
            frames = self.frames(self.inputs(scene))
            choices = self.choices_in(scene, frames, scene.queries)
            yield Transcript(self.read_off(frames[0]), True, choices)

    def choices_in(
        self, scene: Scene, frames: torch.Tensor, queries: Sequence[Query]
    ) -> list[torch.Tensor]:
        spans = [scene.span(query.unit) for query in queries]
        following = next_letters(
            frames.cpu().double().numpy(),
            scene.tokens,
            [position for span in spans for position in span],
            *(self._blank, self._separator),
        )
        return list(torch.from_numpy(following).split([*map(len, spans)], dim=1))

    def _letters(self, word: str, language: str) -> list[int]:
        """As it is written if the model has those letters, or else as it is said."""
        for spelled in (
            re.sub("[‐‑-]", " ", fold(word)),
            " ".join(spoken_form(word, language)).lower(),
        ):
            known = self._vocabulary | {" ": self._separator}
            if spelled and all(letter in known for letter in spelled):
                return [known[letter] for letter in f"{spelled} "]
        raise UnusableError("model lacks the letters of the unit or of an earlier word", word)


def _load_head(path: Path) -> Any:
    model, report = AutoModelForCTC.from_pretrained(
        path, dtype=torch.float32, output_loading_info=True
    )
    if any(key.startswith("lm_head") for key in report["missing_keys"]):
        raise InputError(f"The model at {path} was saved without its CTC head. Save it again.")
    return model.lm_head.requires_grad_(False)


def _load_letters(path: Path) -> tuple[dict[str, int], int, int]:
    """The token of each letter in lower case, of the blank, and of the separator."""
    try:
        tokenizer = AutoTokenizer.from_pretrained(path)
    except (OSError, ValueError, TypeError, ImportError) as error:
        raise InputError(
            f"The model at {path} has no tokenizer of letters ({first_line(error)}). Save one"
            " beside it, or choose another model."
        ) from error
    vocabulary = tokenizer.get_vocab()
    separator = vocabulary.get(str(getattr(tokenizer, "word_delimiter_token", None)))
    letters = {name.lower(): token for name, token in vocabulary.items() if len(name) == 1}
    has_both_cases = len(letters) < sum(len(name) == 1 for name in vocabulary)
    if separator is None or has_both_cases or "Phoneme" in type(tokenizer).__name__:
        raise InputError(
            f"The model at {path} does not write words in letters of one case. Choose one that"
            " does, such as facebook/wav2vec2-base-960h."
        )
    return letters, tokenizer.pad_token_id, separator
