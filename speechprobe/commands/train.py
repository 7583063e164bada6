"""The command `train`."""

from typing import Any

from speechprobe.commands.options import given_flags, with_flags
from speechprobe.recipes.training.settings import TrainingSettings


@with_flags(TrainingSettings, study=False, leave_out=("check_language",))
def train(**flags: Any) -> None:
    """Train a small language model, saving checkpoints to run the study on."""
    settings = TrainingSettings.checked(given_flags(TrainingSettings, flags).values)

    from speechprobe.recipes.training.steps import train_model

    if summary := train_model(settings):
        print(summary)
