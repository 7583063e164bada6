"""The command `predict`."""

from pathlib import Path
from typing import Any

from speechprobe.commands.options import given_flags, with_flags
from speechprobe.recipes.prediction.settings import PredictionSettings


@with_flags(PredictionSettings)
def predict(**flags: Any) -> None:
    """Predict reading times, fMRI or listeners' responses from a model's vectors."""
    given = given_flags(PredictionSettings, flags)

    from speechprobe.commands.printing import print_published
    from speechprobe.recipes.prediction.predicting import predict_responses

    print_published(predict_responses(given))


def redraw(folder: Path) -> None:
    """What `report` does in a run that this command made."""
    from speechprobe.commands.printing import print_published
    from speechprobe.recipes.prediction.predicting import redraw_prediction

    print_published(redraw_prediction(folder))
