"""The commands `transcribe`, `lens` and `intervene`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from speechprobe.commands.options import given_flags, with_flags
from speechprobe.recipes.behaviour.settings import (
    NOT_OF,
    BehaviourSettings,
    Command,
)
from speechprobe.settings.given import Given
from speechprobe.settings.groups import MachineSettings, UnitSourceSettings

if TYPE_CHECKING:
    from speechprobe.report.behaviour.parts import Tables


@with_flags(BehaviourSettings, study=False, leave_out=("phones", *NOT_OF["transcribe"]))
def transcribe(**flags: Any) -> None:
    """Tell what a model heard, and whether it got each word that you name."""
    _ask("transcribe", flags)


@with_flags(BehaviourSettings, study=False, leave_out=("phones", *NOT_OF["lens"]))
def lens(**flags: Any) -> None:
    """Tell at which layer a word becomes the model's answer."""
    _ask("lens", flags)


@with_flags(BehaviourSettings, study=False, leave_out=("phones",))
def intervene(**flags: Any) -> None:
    """Hide a word or edit its states, and measure the effect on the model's answer."""
    _ask("intervene", flags)


def redraw(folder: Path) -> None:
    """What `report` does in a run that these commands made."""
    from speechprobe.recipes.behaviour.running import redraw_behaviour

    answered = redraw_behaviour(folder)
    _print(answered.tables, answered.report)


def _ask(command: Command, flags: dict[str, Any]) -> None:
    given = given_flags(BehaviourSettings, flags)
    edit = BehaviourSettings.checked(given.values).edit
    kind = {"transcribe": "recognition", "lens": "lens", "intervene": edit}[command]

    from speechprobe.recipes.behaviour.running import ask_in_own_run

    if study := _study_meant(given):
        _ask_in_study(command, given, study, kind)
    else:
        answered = ask_in_own_run(command, given)
        _print(answered.tables, answered.report, kind)


def _study_meant(given: Given) -> Path | None:
    """With neither items nor a pattern, a command continues a study if there is one."""
    from speechprobe.runs.choosing import choose_folder
    from speechprobe.runs.folder import read_record

    values = given.values
    if "items" in values or "pattern" in values:
        return None
    parts = values.get("subset"), values.get("split")
    path = choose_folder(values.get("out"), "study", values.get("corpus"), parts).path
    record = read_record(path)
    return path if record and record.kind == "study" else None


def _ask_in_study(command: Command, given: Given, study: Path, kind: str) -> None:
    """The model, the seed and the question are this command's, and change nothing of the study."""
    from speechprobe.commands.printing import print_table
    from speechprobe.recipes.behaviour.running import plan_in_other_run
    from speechprobe.recipes.verb_particle.report.behaviour import behaviour_verdict_table
    from speechprobe.recipes.verb_particle.study import perform_asking

    shared = {*UnitSourceSettings.model_fields, *MachineSettings.model_fields, "trust_remote_code"}
    of_study = {name: value for name, value in given.values.items() if name in shared}
    plan = partial(plan_in_other_run, command, BehaviourSettings.checked(given.values))
    outcome = perform_asking(Given(of_study | {"out": str(study)}), plan)
    assert outcome.evidence
    if kind in ("recognition", "occlude") and (table := behaviour_verdict_table(outcome.evidence)):
        print_table(table)
    _print(outcome.evidence.tables, outcome.report, kind)


def _print(tables: "Tables", report: Path | None, kind: str | None = None) -> None:
    """With a `kind`, only that kind of result."""
    from speechprobe.commands.printing import print_table
    from speechprobe.report.behaviour.tables import FITS, describe_behaviour, tabulate_behaviour

    for table in tabulate_behaviour(tables):
        if not kind or table.name in (kind, FITS):
            print_table(table)
    for section in describe_behaviour(tables):
        if not kind or section.name in (kind, FITS):
            print(*(f"{caution}\n" for caution in section.cautions), sep="", end="")
    print(f"Report: {report}")
