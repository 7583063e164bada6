"""Every choice in an analysis of people's responses."""

from typing import Annotated

from speechprobe.settings.columns import ColumnSettings
from speechprobe.settings.declaring import About, Names
from speechprobe.settings.groups import FamilyChoice, JoinSettings


class TrialSettings(JoinSettings):
    panel = "Responses"

    responses: Annotated[
        str | None,
        About("FILE", "A table of trials, to join to the scored items.", path_unless=()),
    ] = None
    keep_training: Annotated[
        bool, About("", "Also fit the items that were in the probe's training set.")
    ] = False


class ListenerSettings(TrialSettings, ColumnSettings):
    """The settings that a study has too get their flags from there."""

    out: Annotated[str | None, About(None, "The run folder.", remembered=False)] = None
    logits: Annotated[str | None, About(None, "A table of scored items.", path_unless=())] = None
    formula: Annotated[Names, About(None, "Fitted at every layer.")] = []
    family: FamilyChoice = None
