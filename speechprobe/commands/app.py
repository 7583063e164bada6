"""The commands."""

import errno
import logging
import os
import sys
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from corpora.errors import InputError
from speechprobe.commands import options as flag
from speechprobe.commands.options import with_flags

if TYPE_CHECKING:
    from speechprobe.study.steps import Step

app = typer.Typer(
    help="Probe what speech and language models represent at a word.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

_INTERRUPTED = 130
_SAMPLING = (flag.STUDY, flag.CORPUS, flag.ITEMS)
_EVERYTHING = (*_SAMPLING, flag.MODELS, flag.PROBES, flag.STATISTICS, flag.MACHINE)


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    from speechprobe.study.study_file import gather_settings

    return gather_settings(
        flags.pop("study", None), {name: value for name, value in flags.items() if value != []}
    )


def _perform(step: "Step", flags: dict[str, Any]) -> None:
    given = _given(flags)

    from speechprobe.commands.printing import print_outcome
    from speechprobe.study.steps import perform

    outcome = perform(step, given)
    print_outcome(outcome)
    if (
        outcome.evidence
        and outcome.evidence.table("effects").empty
        and outcome.evidence.table("smooths").empty
    ):
        raise InputError("No model could be fitted, for the reasons above.")


@app.command()
@with_flags(*_EVERYTHING, flag.SHARD, flag.DRY_RUN)
def run(dry_run: bool | None, **flags: Any) -> None:
    """Run every step, ending in the report."""
    if dry_run:
        from speechprobe.study.forecast import forecast

        print("\n".join(forecast(_given(flags))))
    else:
        _perform("run", flags)


@app.command()
@with_flags(*_EVERYTHING, flag.ALL, flag.SHARD)
def align(**flags: Any) -> None:
    """Read, tag, sample and align."""
    _perform("align", flags)


@app.command()
@with_flags(*_EVERYTHING, flag.SHARD)
def probe(**flags: Any) -> None:
    """Extract vectors, train the probes and fit the last layer."""
    _perform("probe", flags)


@app.command()
@with_flags(*_EVERYTHING, flag.LOGITS)
def analyze(**flags: Any) -> None:
    """Fit the statistics at every layer, on a run or on --logits FILE."""
    _perform("analyze", flags)


@app.command()
@with_flags(*_EVERYTHING, flag.LOGITS)
def report(**flags: Any) -> None:
    """Draw the figures and write report.html."""
    _perform("report", flags)


@app.command()
@with_flags(flag.COUNT, flag.CORPUS)
def count(out: Path | None, target: list[str] | None, **flags: Any) -> None:
    """Count a corpus's phrases and verbs into a file."""
    from speechprobe.study.count_file import write_counts

    print(write_counts(_given(flags), target, out))


@app.command()
@with_flags(flag.STUDY, flag.RESPONSES, flag.MODELS, flag.MACHINE)
def predict(**flags: Any) -> None:
    """Predict human responses from a model's vectors, beyond its untrained twin."""
    given = _given(flags)

    from speechprobe.commands.printing import print_table
    from speechprobe.study.prediction.steps import predict_responses

    outcome = predict_responses(given)
    print_table(outcome.table)
    print("\n".join([*outcome.notes, f"Report: {outcome.report}"]))


@app.command()
@with_flags(flag.CORPUS, flag.TRAINING)
def train(**flags: Any) -> None:
    """Train a BabyLM, saving checkpoints that `run` can sweep over."""
    from speechprobe.study.training.steps import train_model

    if summary := train_model({name: value for name, value in flags.items() if value is not None}):
        print(summary)


@app.command()
@with_flags(*_EVERYTHING)
def fetch(**flags: Any) -> None:
    """Download every model that a study needs, for machines with no network."""
    from speechprobe.study.fetching import fetch_models

    for line in fetch_models(_given(flags)):
        print(line)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


def main() -> None:
    """A fault that the user can mend ends in one line, without a traceback."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    logger = logging.getLogger("speechprobe")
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
