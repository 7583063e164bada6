"""Fit the aligner's sound network, on readers that are neither held out nor kept to calibrate."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from rich.progress import track
from safetensors.torch import save_file
from torch.nn.functional import nll_loss, pad

from benchmarks.reference import Reference, data_parser
from corpora.language.sounds.pronunciations import pronounce
from scripts.degrade import Samples, change_speed, degrade
from scripts.landmarks import PAUSE, Labelled, fitting_speech
from speechprobe.align.english import SOUND_WEIGHTS
from speechprobe.align.english.sounds import SoundNetwork, Spectrum
from speechprobe.align.listening import Listener
from speechprobe.align.scores import FIRST_SOUND, PARTS, SILENCE, STEP_SAMPLES, STEPS_PER_FRAME
from speechprobe.models.sources import ALIGNER_MODEL, locate_model

EPOCHS = 12
_STRETCH_FRAMES = 250
_TURNS, _TURN_STEPS = 5, (20, 70)
_UNKNOWN = -100  # what nll_loss ignores

Example = tuple[torch.Tensor, torch.Tensor, torch.Tensor]  # states, spectrum, sounds


def dictionary_phones(reference: Reference, rows: pd.DataFrame) -> Iterator[str | None]:
    """Each phone as the dictionary's nearest pronunciation has it, if one is equally long."""
    for index, phones in rows.groupby("index")["phone"]:
        said = [part.rstrip("012") for part in " ".join(phones).split()]
        ways, *guessed = pronounce(reference.words[index])
        ways = [said] if guessed else [way for way in ways if len(way) == len(said)]
        unknown = [None] * len(said)
        yield from max(ways, key=lambda way: sum(map(str.__eq__, way, said)), default=unknown)


def sounds_at_steps(
    clip: Labelled, phones: Iterator[str | None], sample_count: int
) -> torch.Tensor:
    """The labels stretch to fit, since the clip's speed may have been changed."""
    steps = sample_count // STEP_SAMPLES
    middles = (np.arange(steps) + 0.5) * STEP_SAMPLES * clip.edges[-1] / sample_count
    sounds = np.full(steps, SILENCE)
    for written, (start, end) in zip(clip.phones, pairwise(clip.edges), strict=True):
        if written != PAUSE:
            inside = np.flatnonzero((start <= middles) & (middles < end))
            part = (np.arange(len(inside)) + 0.5) * PARTS // max(len(inside), 1)
            phone = next(phones)
            sounds[inside] = FIRST_SOUND[phone] + part if phone else _UNKNOWN
    return torch.from_numpy(sounds)


def hear(listener: Listener, samples: Samples) -> tuple[torch.Tensor, torch.Tensor]:
    """What the sound network is given: states and the spectrum."""
    spectrum = Spectrum()(torch.from_numpy(samples)[None], torch.tensor([len(samples)]))
    return listener.encode([samples])[1][0].half(), spectrum[0]


def short_turns(
    samples: Samples, sounds: torch.Tensor, listener: Listener, rng: np.random.Generator
) -> Example:
    """A few words heard alone and degraded, where wav2vec2 often makes out no letter at all."""
    is_speech = (sounds != SILENCE).numpy()
    ends = np.flatnonzero(is_speech[:-1] & ~is_speech[1:]) + 1
    turns = []
    for end in rng.choice(ends, _TURNS):
        start = max(0, end - rng.integers(*_TURN_STEPS))
        margins = rng.integers(2, _TURN_STEPS[0], 2)
        turn = np.pad(samples[start * STEP_SAMPLES : end * STEP_SAMPLES], margins * STEP_SAMPLES)
        turn = degrade(turn, samples[::-1], rng, noise_db=(0, 20))
        states, spectrum = hear(listener, turn)
        steps = len(states) * STEPS_PER_FRAME
        labels = pad(sounds[start:end], margins.tolist(), value=SILENCE)
        turns.append((states, spectrum[:steps], labels[:steps]))
    return tuple(torch.cat(parts) for parts in zip(*turns, strict=True))


def make_examples(data: Path, listener: Listener) -> Iterator[Example]:
    """Every other clip is degraded, and the rest give short turns too."""
    references, audio, rows, clips = fitting_speech(data)
    for number, reference in enumerate(track(references, "Listening")):
        if reference.calibrates:
            continue
        samples, rng = audio[number], np.random.default_rng([number, 1])
        if number % 2:
            samples = degrade(change_speed(samples, rng), audio[rng.integers(len(audio))], rng)
        phones = dictionary_phones(reference, rows[number])
        sounds = sounds_at_steps(clips[number], phones, len(samples))
        yield *hear(listener, samples), sounds
        if not number % 2:
            yield short_turns(samples, sounds, listener, rng)


def fit(examples: list[Example]) -> SoundNetwork:
    torch.manual_seed(0)
    stretches = [
        (example, first)
        for example in examples
        for first in range(0, len(example[0]) - _STRETCH_FRAMES // 5, _STRETCH_FRAMES)
    ]
    network = SoundNetwork()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, EPOCHS * len(stretches))
    for _ in track(range(EPOCHS), "Fitting"):
        for index in torch.randperm(len(stretches)).tolist():
            (states, steps, sounds), first = stretches[index]
            part = slice(STEPS_PER_FRAME * first, STEPS_PER_FRAME * (first + _STRETCH_FRAMES))
            # Microphones differ in level and in colour.
            colour = (
                0.25
                * torch.randn(4)
                @ torch.cos(torch.arange(4)[:, None] * torch.linspace(0, torch.pi, steps.shape[1]))
            )
            heard = states[None, first : first + _STRETCH_FRAMES], steps[None, part] + colour
            [scores] = network(*heard)
            loss = nll_loss(scores, sounds[part], reduction="sum") / _STRETCH_FRAMES
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return network.eval()


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    listener = Listener(locate_model(ALIGNER_MODEL).download())
    save_file(fit(list(make_examples(data, listener))).state_dict(), SOUND_WEIGHTS)


if __name__ == "__main__":
    main()
