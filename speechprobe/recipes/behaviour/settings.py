"""The settings of `transcribe`, `lens` and `intervene`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from speechprobe.settings.declaring import (
    About,
    Folded,
    FoldedNames,
    Names,
    Positive,
    Settings,
)
from speechprobe.settings.groups import (
    MachineSettings,
    ModelSettings,
    RunSettings,
    UnitSourceSettings,
)

Command = Literal["transcribe", "lens", "intervene"]

# The settings that a command has no use for.
NOT_OF: dict[Command, tuple[str, ...]] = {
    "transcribe": ("edit", "at", "label", "categorical", "component", "layer"),
    "lens": ("edit", "at", "label", "categorical"),
    "intervene": (),
}


class QuestionSettings(Settings):
    panel = "Question"

    edit: Annotated[
        Literal["occlude", "patch", "erase"],
        Folded,
        About("NAME", "occlude, patch or erase.", remembered=False),
    ] = "occlude"
    at: Annotated[
        Names,
        About("WORD", "The word to edit: unit (default), previous, next, or a column.", False),
    ] = []
    label: Annotated[str | None, About("COLUMN", "What `erase` removes.", remembered=False)] = None
    categorical: Annotated[
        Names, About("COLUMN", "A label whose numbers name classes.", False)
    ] = []
    component: Annotated[
        FoldedNames,
        About("NAME", "encoder, decoder or text. Default: all that bear on the unit.", False),
    ] = []
    layer: Annotated[
        list[Annotated[int, Field(ge=0)]],
        BeforeValidator(lambda value: [value] if isinstance(value, int | str) else value),
        About("N", "A layer, counted from 0. Default: all.", remembered=False),
    ] = []
    formula: Annotated[
        Names, About("FORMULA", 'A model of the result, as in "heard ~ duration".', False)
    ] = []
    group_by: Annotated[
        str | None,
        About("COLUMN", "What intervals resample. Default: speakers, recordings or segments."),
    ] = None
    most: Annotated[Positive | None, About("N", "A seeded sample of a pattern's matches.")] = None


class BehaviourSettings(
    QuestionSettings, UnitSourceSettings, ModelSettings, RunSettings, MachineSettings
):
    pass
