"""Forced alignment of a transcript's letters to wav2vec2's frames."""

import json
import warnings
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils import parametrize
from torchaudio.functional import forced_align, merge_tokens
from transformers import Wav2Vec2ForCTC

from corpora.errors import UnusableError
from corpora.io.clock import SAMPLE_RATE
from corpora.language.spelling import spoken_form
from corpora.language.words import Span, word_spans

FRAME_SAMPLES = 320
STATE_LAYERS = (3, 8)  # early enough to know sounds, late enough to know words
CHUNK_SAMPLES = 36 * SAMPLE_RATE  # attention's cost is quadratic, so long audio goes in chunks
CONTEXT_SAMPLES = 2 * SAMPLE_RATE
BLANK = 0


@dataclass(frozen=True)
class Spikes:
    """The frames at which CTC emits a word's letters. They lie well inside the spoken word."""

    span: Span
    letters: tuple[int, ...]
    first_frame: int
    end_frame: int
    score: float


@dataclass(frozen=True)
class CtcPath:
    words: list[Spikes]
    states: torch.Tensor  # (frame, feature), from STATE_LAYERS

    @property
    def score(self) -> float:
        """The mean probability of the transcript's letters."""
        lengths = [len(word.letters) for word in self.words]
        return float(np.average([word.score for word in self.words], weights=lengths))


class CtcSearch:
    """Takes one clip at a time, because padding changes wav2vec2-base's output even with a mask."""

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        network: torch.nn.Module = Wav2Vec2ForCTC.from_pretrained(folder, dtype=torch.float32)
        for module in network.modules():
            if parametrize.is_parametrized(module):  # or each pass would normalise this weight anew
                parametrize.remove_parametrizations(module, "weight")
        self.network = network.to(device).eval()
        self.vocabulary: dict[str, int] = json.loads((folder / "vocab.json").read_text("utf-8"))
        self.device = device

    @torch.no_grad()
    def search(self, text: str, samples: NDArray[np.float32]) -> CtcPath:
        spellings = self._spell(text)
        separator = self.vocabulary["|"]
        targets = [token for letters in spellings.values() for token in (*letters, separator)][:-1]
        frames_needed = len(targets) + sum(a == b for a, b in pairwise(targets))
        if frames_needed >= len(samples) // FRAME_SAMPLES:
            detail = f"{len(spellings)} words in {len(samples) / SAMPLE_RATE:.2f} s"
            raise UnusableError("transcript is too long for its audio", detail)

        log_probabilities, states = self._listen(samples)
        with warnings.catch_warnings():
            # torchaudio 2.8 announces its removal, but later releases kept it.
            warnings.filterwarnings("ignore", ".*forced_align has been deprecated")
            path, scores = forced_align(
                log_probabilities[None], torch.tensor([targets]), blank=BLANK
            )
        emitted = merge_tokens(path[0], scores[0].exp(), blank=BLANK)
        words, position = [], 0
        for span, letters in spellings.items():
            own = emitted[position : position + len(letters)]
            score = sum(letter.score for letter in own) / len(own)
            words.append(Spikes(span, letters, own[0].start, own[-1].end, score))
            position += len(letters) + 1
        return CtcPath(words, states)

    def _spell(self, text: str) -> dict[Span, tuple[int, ...]]:
        spellings = {}
        for start, end in word_spans(text):
            spoken = "|".join(spoken_form(text[start:end]))
            if not spoken:
                raise UnusableError("transcript has a word in another script", text[start:end])
            spellings[start, end] = tuple(self.vocabulary[letter] for letter in spoken)
        if not spellings:
            raise UnusableError("transcript has no words")
        return spellings

    def _listen(self, samples: NDArray[np.float32]) -> tuple[torch.Tensor, torch.Tensor]:
        wave = torch.from_numpy((samples - samples.mean()) / np.sqrt(samples.var() + 1e-7))
        logits, states = [], []
        for start in range(0, len(wave), CHUNK_SAMPLES):
            lead = min(start, CONTEXT_SAMPLES)
            chunk = wave[start - lead : start + CHUNK_SAMPLES + CONTEXT_SAMPLES]
            output = self.network(chunk[None].to(self.device), output_hidden_states=True)
            own = slice(lead // FRAME_SAMPLES, (lead + CHUNK_SAMPLES) // FRAME_SAMPLES)
            logits.append(output.logits[0, own].cpu())
            layers = [output.hidden_states[layer][0, own] for layer in STATE_LAYERS]
            states.append(torch.cat(layers, dim=1).cpu())
        return torch.cat(logits).log_softmax(dim=1), torch.cat(states)
