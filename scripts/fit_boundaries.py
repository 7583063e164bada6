"""Fit the aligner's boundary network on the reference recordings that are not held out."""

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import track
from safetensors.torch import save_file

from benchmarks.reference import data_parser, read_references
from corpora.io.audio import load_audio
from scripts.degrade import degrade
from speechprobe.align import BOUNDARY_WEIGHTS
from speechprobe.align.boundaries import STEP_SECONDS, BoundaryNetwork, Edges, describe_edges
from speechprobe.align.ctc import CtcSearch
from speechprobe.models.sources import ALIGNER_MODEL, locate_model

EPOCHS = 14
DEGRADED_SHARE = 0.5

Example = tuple[Edges, NDArray[np.float64]]


def fit(examples: list[Example]) -> BoundaryNetwork:
    torch.manual_seed(0)
    network = BoundaryNetwork()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, EPOCHS * len(examples))
    for _ in track(range(EPOCHS), "Fitting"):
        for index in torch.randperm(len(examples)).tolist():
            edges, times = examples[index]
            error = edges.steps - torch.tensor(times.reshape(-1, 1) / STEP_SECONDS)
            log_probability = network(edges)
            # The reference is itself uncertain by about a step, so the target is blurred.
            target = torch.exp(-0.5 * error**2) * (log_probability > -1e3)
            loss = -(target * log_probability).sum() / target.sum()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return network.eval()


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    ctc = CtcSearch(locate_model(ALIGNER_MODEL).download())
    rng = np.random.default_rng(0)
    examples = []
    for reference in track([r for r in read_references(data) if not r.held_out], "Listening"):
        assert reference.segment.audio
        samples = load_audio(reference.segment.audio)
        if rng.random() < DEGRADED_SHARE:
            samples = degrade(samples, rng)
        path = ctc.search(reference.segment.text, samples)
        examples.append((describe_edges(path, samples), reference.times))
    save_file(fit(examples).state_dict(), BOUNDARY_WEIGHTS)


if __name__ == "__main__":
    main()
