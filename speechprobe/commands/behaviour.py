"""The commands `transcribe`, `lens` and `intervene`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from speechprobe.commands.options import flag_values, with_flags
from speechprobe.recipes.behaviour.settings import (
    NOT_OF,
    BehaviourSettings,
    Command,
)
from speechprobe.runs.study_file import gather_settings

if TYPE_CHECKING:
    from corpora.ledger import Ledger
    from speechprobe.report.behaviour.parts import Tables


@with_flags(BehaviourSettings, study=False, leave_out=("phones", *NOT_OF["transcribe"]))
def transcribe(**flags: Any) -> None:
    """Tell what a model heard, whether it got each unit, and the unit's log-probability."""
    _ask("transcribe", flags)


@with_flags(BehaviourSettings, study=False, leave_out=("phones", *NOT_OF["lens"]))
def lens(**flags: Any) -> None:
    """Tell at which layer each unit becomes the model's answer."""
    _ask("lens", flags)


@with_flags(BehaviourSettings, study=False, leave_out=("phones",))
def intervene(**flags: Any) -> None:
    """Occlude, patch or erase a word, and measure the effect on each unit."""
    _ask("intervene", flags)


def redraw(folder: Path) -> None:
    """What `report` does in a run that these commands made."""
    from speechprobe.recipes.behaviour.running import redraw_behaviour

    answered = redraw_behaviour(folder)
    _print(answered.tables, answered.ledgers, answered.report)


def _ask(command: Command, flags: dict[str, Any]) -> None:
    given = gather_settings(BehaviourSettings, None, flag_values(BehaviourSettings, flags))
    edit = BehaviourSettings.checked(given.values).edit
    kind = {"transcribe": "recognition", "lens": "lens", "intervene": edit}[command]

    from speechprobe.recipes.behaviour.running import ask_in_own_run

    answered = ask_in_own_run(command, given)
    _print(answered.tables, answered.ledgers, answered.report, kind)


def _print(
    tables: "Tables", ledgers: Sequence["Ledger"], report: Path | None, kind: str | None = None
) -> None:
    """With a `kind`, only that kind of result."""
    from speechprobe.commands.printing import print_table
    from speechprobe.report.behaviour.tables import FITS, describe_behaviour, tabulate_behaviour

    for table in tabulate_behaviour(tables):
        if not kind or table.name in (kind, FITS):
            print_table(table)
    for section in describe_behaviour(tables):
        if not kind or section.name in (kind, FITS):
            print(*(f"{caution}\n" for caution in section.cautions), sep="", end="")
    for ledger in ledgers:
        if ledger.reasons:
            print(f"Left out of {ledger.step} ({ledger.summary()}).")
    print(f"Report: {report}")
