"""The commands of the study of phrases: `run`, its steps, and what prepares for it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from corpora.errors import InputError
from speechprobe.commands import analyzing, behaviour, layers, predict
from speechprobe.commands.options import given_flags, switch, with_flags
from speechprobe.recipes.layers.settings import KIND as LAYER_ANALYSIS
from speechprobe.recipes.verb_particle.settings import CountSettings, StudySettings
from speechprobe.settings.given import Given

if TYPE_CHECKING:
    from speechprobe.recipes.verb_particle.concluding import Step

_DRY_RUN = "Read only the transcripts, and tell what the run would give and cost."
_REDRAW = {
    "prediction": predict.redraw,
    "behaviour": behaviour.redraw,
    LAYER_ANALYSIS: layers.redraw,
}


@with_flags(StudySettings, leave_out=("logits", "all"), dry_run=switch("dry_run", _DRY_RUN, "Run"))
def run(dry_run: bool | None, **flags: Any) -> None:
    """Run the whole study, by default of verb + "up", ending in a report."""
    given = given_flags(StudySettings, flags)
    if dry_run:
        from speechprobe.recipes.verb_particle.forecast import forecast

        print("\n".join(forecast(given)))
    else:
        _perform("run", given)


@with_flags(StudySettings, leave_out=("logits",))
def align(**flags: Any) -> None:
    """Step 1: choose the study's items and time them. The command `times` only times words."""
    from speechprobe.runs.folder import read_record

    given = given_flags(StudySettings, flags)
    record = read_record(Path(given.values["out"])) if "out" in given.values else None
    is_study = "corpus" in given.values or (record and record.kind == "study")
    if "items" in given.values and not is_study:
        from speechprobe.recipes.verb_particle.applying.steps import align_items

        aligned = align_items(given)
        print(f"{aligned.summary}\nResults: {aligned.folder}")
    else:
        _perform("align", given)


@with_flags(StudySettings, leave_out=("logits", "all"))
def probe(**flags: Any) -> None:
    """Step 2: train the study's probes, score its items and fit the last layer."""
    _perform("probe", given_flags(StudySettings, flags))


@with_flags(analyzing.AnalyzeSettings, leave_out=("shard", "all"))
def analyze(**flags: Any) -> None:
    """Step 3: fit the statistics at every layer. Also on `--logits`, or people's `--responses`."""
    if not analyzing.analyze_responses(flags):
        _perform("analyze", given_flags(StudySettings, flags))


@with_flags(StudySettings, leave_out=("shard", "all"))
def report(**flags: Any) -> None:
    """Step 4: draw the figures and write report.html. Also redraws other commands' reports."""
    from speechprobe.runs.folder import read_record

    given = given_flags(StudySettings, flags)
    record = read_record(Path(given.values["out"])) if given.values.keys() == {"out"} else None
    if not record or record.kind == "study":
        _perform("report", given)
    elif record.kind in _REDRAW:
        _REDRAW[record.kind](Path(given.values["out"]).resolve())
    else:
        raise InputError(
            f"`report` draws nothing for {record.kind}. Read the folder's tables; scored items get"
            " their report from `analyze --formula`."
        )


@with_flags(CountSettings, study=False)
def count(**flags: Any) -> None:
    """Count a pattern's phrases in a text, into a file for `--counts`."""
    from speechprobe.recipes.verb_particle.counts import write_counts

    print(write_counts(CountSettings.checked(given_flags(CountSettings, flags).values)))


@with_flags(StudySettings, leave_out=("logits", "shard", "all"))
def fetch(**flags: Any) -> None:
    """Download every model that a study needs, for machines with no network."""
    from speechprobe.recipes.verb_particle.forecast import fetch_models

    for line in fetch_models(StudySettings.checked(given_flags(StudySettings, flags).values)):
        print(line)


def _perform(step: "Step", given: Given) -> None:
    from speechprobe.commands.outcome import print_outcome
    from speechprobe.recipes.verb_particle.study import perform

    outcome = perform(step, given)
    print_outcome(outcome)
    evidence = outcome.evidence
    if evidence and all(evidence.table(name).empty for name in ("effects", "smooths", "elsewhere")):
        raise InputError("No model could be fitted, for the reasons above.")
    if outcome.failure:
        raise InputError(outcome.failure)
