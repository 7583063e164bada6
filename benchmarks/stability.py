"""Whether the verdicts and cautions of a finished run depend on the seed of its controls.

The items and their vectors stay fixed. Each seed draws other shuffles, bootstrap samples,
projections and permutations.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from speechprobe.engine.running.workers import Workers
from speechprobe.recipes.verb_particle import measuring
from speechprobe.recipes.verb_particle.folder.opening import Study, open_study
from speechprobe.recipes.verb_particle.planning import plan_passes
from speechprobe.recipes.verb_particle.preparing import counts_loader, prepare
from speechprobe.recipes.verb_particle.results import current_results, keep_sample
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.recipes.verb_particle.statistics.analysis import analyze_results
from speechprobe.recipes.verb_particle.statistics.fits import Tables
from speechprobe.recipes.verb_particle.statistics.fitter import Fitter
from speechprobe.recipes.verb_particle.statistics.joining import Logits
from speechprobe.runs.kept import Kept
from speechprobe.settings.given import gather_settings


def under_each_seed(study: Study, seeds: int, kept: Kept) -> Iterator[Tables]:
    settings, store, ready = study.settings, study.folder.store, prepare(study, probes=True)
    with Workers(settings, False) as workers:
        items = measuring.align(ready.drawn, ready.corpus, ready.aligner, settings, store, workers)
        sample = keep_sample(items, kept, [])
        models, load = [model.name for model in ready.models], counts_loader(study)
        counts = study.notes.counts_for(models, sample, settings, kept, load, renew=False)
        for seed in range(seeds):
            seeded = settings.model_copy(update={"seed": seed})
            passes = list(plan_passes(ready.models, seeded, study.folder.record.models))
            digests = measuring.item_digests(sample, seeded)
            kept.slots |= measuring.probe(passes, items, digests, seeded, kept, store, workers)
            logits = Logits(sample, [*current_results(kept, sample, seed)[0].values()], *counts)
            yield analyze_results(logits, seeded, Fitter(store, last_layer_only=True)).tables


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a run folder with its store and corpus at hand")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--experiment", default="standalone")
    options = parser.parse_args()
    values = {"out": options.run, "experiment": options.experiment, "control": []}
    with (
        open_study(gather_settings(StudySettings, None, values), remember=False) as study,
        tempfile.TemporaryDirectory() as scratch,
    ):
        runs = list(under_each_seed(study, options.seeds, Kept(Path(scratch))))
    verdicts, checks = (pd.concat(run[name] for run in runs) for name in ("verdicts", "checks"))
    view = ["model", "component", "term"]
    print(verdicts.groupby([*view, "verdict", "cautions"]).size().to_string())
    spread = {"passed": "sum", "p": ["min", "max"], "p_error": "mean"}
    print(checks.groupby([*view, "check", "name"]).agg(spread).round(4).to_string())


if __name__ == "__main__":
    main()
