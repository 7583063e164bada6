"""Every choice in timing a corpus."""

from typing import Annotated

from speechprobe.settings.declaring import About, Settings
from speechprobe.settings.groups import (
    AnnotationSettings,
    CorpusSettings,
    MachineSettings,
    ModelSettings,
)


class FolderChoice(Settings):
    panel = "Run"

    out: Annotated[
        str | None, About("DIR", "The run folder. Default: one under runs/.", remembered=False)
    ] = None


class TimeSettings(
    FolderChoice, CorpusSettings, AnnotationSettings, ModelSettings, MachineSettings
):
    """The aligner is the only network, so of a model's settings only `dtype` counts."""

    unused = ("tagger", "model", "revision", "trust_remote_code", "device_map")
