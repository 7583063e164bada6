"""Every choice in a prediction run."""

from typing import Annotated, Literal

from pydantic import Field

from speechprobe.settings.columns import ColumnSettings
from speechprobe.settings.declaring import About, Folded, FoldedNames, Listed, Names, Settings
from speechprobe.settings.groups import (
    AnnotationSettings,
    JoinSettings,
    MachineSettings,
    ModelSettings,
    ReadingSettings,
    RunSettings,
    TwinSettings,
)


class ResponseSettings(Settings):
    panel = "Responses"

    data: Annotated[
        Names,
        About(
            "PATH", "Human responses: a known data set's folder, or a tidy table.", path_unless=()
        ),
    ] = []
    items: Annotated[
        str | None,
        About("FILE", "Your stimuli, spoken or written, which --data answers.", path_unless=()),
    ] = None
    covariate: Annotated[Names, About("NAME", "A column of --items to add to the baseline.")] = []
    measure: Annotated[FoldedNames, About("NAME", "Fit only this measure.")] = []
    first_scan: Annotated[
        float | None,
        About("SECONDS", "Natural Stories fMRI: T_1's time from the story's start, if not -16."),
    ] = None
    folds: Annotated[int, Field(ge=3), About("N", "Folds of whole texts.")] = 5


class PredictionControls(TwinSettings):
    control: Annotated[
        list[Annotated[Literal["none", "untrained"], Folded]],
        Listed,
        About("NAME", "none leaves out the untrained twins."),
    ] = []

    @property
    def has_twins(self) -> bool:
        return "untrained" in self.control or "none" not in self.control


class PredictionSettings(
    RunSettings,
    ResponseSettings,
    ColumnSettings,
    JoinSettings,
    AnnotationSettings,
    ModelSettings,
    ReadingSettings,
    PredictionControls,
    MachineSettings,
):
    unused = ("tagger", "phones", "component")
