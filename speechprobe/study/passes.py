"""Which networks a study runs over its items, and running one."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from corpora.passages import View
from speechprobe.backend.keys import NONE
from speechprobe.backend.store import VectorStore
from speechprobe.backend.sweeps import is_earlier_checkpoint
from speechprobe.models.frames import VARIANTS
from speechprobe.study.aligning import Study
from speechprobe.study.extracting import extract, requests_for
from speechprobe.study.machine.loading import Recipe
from speechprobe.study.machine.workers import Workers
from speechprobe.study.networks import Network, twins_of
from speechprobe.study.results import items_of
from speechprobe.study.run import Run
from speechprobe.study.subjects import Subject


@dataclass(frozen=True)
class Pass:
    """One network run over the items: a model, one of its twins, or the acoustic control."""

    subject: Subject | None
    network: Network
    views: list[View]
    basis: str
    control: str = NONE
    seed: int = 0
    probe_controls: frozenset[str] = frozenset()

    @property
    def label(self) -> str:
        if self.subject is None:
            return "log-mel frames"
        twin = f"untrained twin {self.seed}" if self.control == "untrained" else None
        return " ".join(
            filter(None, (Path(self.subject.name).name, self.subject.requested_revision, twin))
        )


def plan_passes(run: Run) -> Iterator[Pass]:
    settings = run.settings
    subjects = [subject for subject in run.subjects if run.components(subject)]
    tokens_seen = {s.checkpoint: s.tokens_seen for s in subjects if s.tokens_seen is not None}
    for subject in subjects:
        network, views = Network.of(subject.files, settings), [*map(View, run.components(subject))]
        # In a sweep, the controls belong to the last checkpoint.
        is_earlier = is_earlier_checkpoint(subject.checkpoint, tokens_seen)
        controls = frozenset() if is_earlier else settings.controls
        varies = settings.boundary_analysis and View("encoder") in views
        varied = [View("encoder", variant) for variant in VARIANTS] if varies else []
        yield Pass(
            subject, network, views + varied, network.identity, NONE, settings.seed, controls
        )
        if "untrained" in controls:
            for seed, twin in twins_of(subject, network, settings, run.folder).items():
                yield Pass(subject, twin, views, network.identity, "untrained", seed)
    if "acoustic" in settings.controls and any(
        subject.files.family != "text" for subject in subjects
    ):
        network = Network(None, Recipe("log-mel"))
        yield Pass(None, network, [View("acoustic")], network.identity, "acoustic", settings.seed)


def extract_pass(
    run: Run, study: Study, own: Pass, workers: Workers
) -> tuple[dict[View, VectorStore], dict[str, str]]:
    """The store of each view, and each item's key in them."""
    ids = {item.id for experiment in run.experiments for item in items_of(study, experiment)}
    requests = requests_for(
        study, ids, run.settings.target, hears=own.network.recipe.family != "text"
    )
    keys = {target.id: key for request in requests for key, target in request.targets.items()}
    return extract(run.folder.store, own.network, own.views, requests, workers, own.label), keys
