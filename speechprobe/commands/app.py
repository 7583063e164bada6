"""The commands."""

import errno
import logging
import os
import sys
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from corpora.errors import InputError
from speechprobe import __version__
from speechprobe.commands import analyzing, applying, behaviour, layers, sample
from speechprobe.commands.encoding import print_in_any_encoding
from speechprobe.commands.options import flag_values, switch, with_flags
from speechprobe.recipes.layers.settings import KIND as LAYER_ANALYSIS
from speechprobe.recipes.layers.settings import LayerSettings
from speechprobe.recipes.prediction.settings import PredictionSettings
from speechprobe.recipes.training.settings import TrainingSettings
from speechprobe.recipes.verb_particle.settings import CountSettings, StudySettings
from speechprobe.settings.declaring import Settings
from speechprobe.settings.given import Given, gather_settings

if TYPE_CHECKING:
    from speechprobe.recipes.verb_particle.concluding import Step

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

_INTERRUPTED = 130
_IN_STUDY_FILES = {
    *StudySettings.model_fields,
    *PredictionSettings.model_fields,
    *LayerSettings.model_fields,
}
_DRY_RUN = "Read only the transcripts, and tell what the run would give and cost."


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"speechprobe {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Probe what speech and language models represent at a word."""


def _given(kind: type[Settings], flags: dict[str, Any]) -> Given:
    study = flags.pop("study", None)
    return gather_settings(kind, study, flag_values(kind, flags), _IN_STUDY_FILES)


def _perform(step: "Step", given: Given) -> None:
    from speechprobe.commands.printing import print_outcome
    from speechprobe.recipes.verb_particle.study import perform

    outcome = perform(step, given)
    print_outcome(outcome)
    evidence = outcome.evidence
    if evidence and all(evidence.table(name).empty for name in ("effects", "smooths", "elsewhere")):
        raise InputError("No model could be fitted, for the reasons above.")
    if outcome.failure:
        raise InputError(outcome.failure)


@app.command()
@with_flags(StudySettings, leave_out=("logits", "all"), dry_run=switch("dry_run", _DRY_RUN, "Run"))
def run(dry_run: bool | None, **flags: Any) -> None:
    """Run every step, ending in the report."""
    if dry_run:
        from speechprobe.recipes.verb_particle.forecast import forecast

        print("\n".join(forecast(_given(StudySettings, flags))))
    else:
        _perform("run", _given(StudySettings, flags))


@app.command()
@with_flags(StudySettings, leave_out=("logits",))
def align(**flags: Any) -> None:
    """Read, tag, sample and align."""
    from speechprobe.runs.folder import read_record

    given = _given(StudySettings, flags)
    record = read_record(Path(given.values["out"])) if "out" in given.values else None
    is_study = "corpus" in given.values or (record and record.kind == "study")
    if "items" in given.values and not is_study:
        from speechprobe.recipes.verb_particle.applying.steps import align_items

        aligned = align_items(given)
        print(f"{aligned.summary}\nResults: {aligned.folder}")
    else:
        _perform("align", given)


@app.command()
@with_flags(StudySettings, leave_out=("logits", "all"))
def probe(**flags: Any) -> None:
    """Extract vectors, train the probes and fit the last layer."""
    _perform("probe", _given(StudySettings, flags))


@app.command()
@with_flags(analyzing.AnalyzeSettings, leave_out=("shard", "all"))
def analyze(**flags: Any) -> None:
    """Fit the statistics at every layer, on a run or on --logits FILE, or people's --responses."""
    if not analyzing.analyze_responses(flags, _IN_STUDY_FILES):
        _perform("analyze", _given(StudySettings, flags))


@app.command()
@with_flags(StudySettings, leave_out=("shard", "all"))
def report(**flags: Any) -> None:
    """Draw the figures and write report.html."""
    from speechprobe.runs.folder import read_record

    given = _given(StudySettings, flags)
    record = read_record(Path(given.values["out"])) if given.values.keys() == {"out"} else None
    if record and record.kind == "prediction":
        from speechprobe.commands.printing import print_prediction
        from speechprobe.recipes.prediction.predicting import redraw_prediction

        print_prediction(redraw_prediction(Path(given.values["out"]).resolve()))
    elif record and record.kind == "behaviour":
        behaviour.redraw(Path(given.values["out"]).resolve())
    elif record and record.kind == LAYER_ANALYSIS:
        from speechprobe.recipes.layers.analysing import redraw_layers

        layers.print_layers(redraw_layers(Path(given.values["out"]).resolve()))
    else:
        _perform("report", given)


app.command()(applying.apply)
app.command()(behaviour.transcribe)
app.command()(behaviour.lens)
app.command()(behaviour.intervene)
app.command()(layers.layers)
app.command()(sample.sample)


@app.command()
@with_flags(CountSettings, study=False)
def count(**flags: Any) -> None:
    """Count a pattern's phrases, and their words before the bracket, into a file."""
    from speechprobe.recipes.verb_particle.counts import write_counts

    print(write_counts(CountSettings.checked(_given(CountSettings, flags).values)))


@app.command()
@with_flags(PredictionSettings, leave_out=("tagger", "phones", "component"))
def predict(**flags: Any) -> None:
    """Predict human responses from a model's vectors, beyond its untrained twin."""
    given = _given(PredictionSettings, flags)

    from speechprobe.commands.printing import print_prediction
    from speechprobe.recipes.prediction.predicting import predict_responses

    print_prediction(predict_responses(given))


@app.command()
@with_flags(TrainingSettings, study=False, leave_out=("check_language",))
def train(**flags: Any) -> None:
    """Train a BabyLM, saving checkpoints that `run` can sweep over."""
    settings = TrainingSettings.checked(_given(TrainingSettings, flags).values)

    from speechprobe.recipes.training.steps import train_model

    if summary := train_model(settings):
        print(summary)


@app.command()
@with_flags(StudySettings, leave_out=("logits", "shard", "all"))
def fetch(**flags: Any) -> None:
    """Download every model that a study needs, for machines with no network."""
    from speechprobe.recipes.verb_particle.forecast import fetch_models

    for line in fetch_models(StudySettings.checked(_given(StudySettings, flags).values)):
        print(line)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


def main() -> None:
    """A fault that the user can mend ends in one line, without a traceback."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    print_in_any_encoding()
    for logger in map(logging.getLogger, ("speechprobe", "corpora")):
        logger.handlers = [_Notices()]
        logger.setLevel(logging.INFO)
        logger.propagate = False
    try:
        if app(standalone_mode=False) == _INTERRUPTED:  # Typer turns Ctrl-C into this status
            raise KeyboardInterrupt
    except typer.TyperException as error:
        cause = error.format_message()  # empty once the help has been shown for a bare command
        sys.exit(f"Error: {cause.rstrip('.')}. See --help." if cause else 2)
    except InputError as error:
        sys.exit(f"Error: {error}")
    except (KeyboardInterrupt, typer.Abort):
        print("Stopped. Finished work is kept; run the same command to go on.", file=sys.stderr)
        sys.exit(_INTERRUPTED)
    except BrokenExecutor:
        sys.exit(
            "Error: A worker process died, perhaps for lack of memory. Run the command again to"
            " go on."
        )
    except OSError as error:
        remedy = (
            "Free some disk space"
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            else "Mend that"
        )
        sys.exit(f"Error: {error}. {remedy}, then run the command again; finished work is kept.")
