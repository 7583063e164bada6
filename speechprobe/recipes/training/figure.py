"""The loss curve of a training run."""

from pathlib import Path

import pandas as pd

from speechprobe.report import canvas


def draw_loss_curve(losses: pd.DataFrame, unigram_loss: float, folder: Path) -> None:
    with canvas.house_style():
        figure, [[axes]] = canvas.panels(["Loss over training"])
        for index, (split, style) in enumerate((("training", "-"), ("validation", "o"))):
            known = losses.dropna(subset=f"{split}_loss")
            axes.plot(
                known["tokens"] / 1e6,
                known[f"{split}_loss"],
                style,
                color=canvas.colour(index),
                label=split,
                ms=3,
            )
        axes.axhline(
            unigram_loss, color=canvas.GREY, linestyle="--", linewidth=1, label="unigram model"
        )
        axes.set(xlabel="Tokens seen (millions)", ylabel="Loss (nats a token)")
        canvas.save(canvas.finish(figure), folder, "loss", "Loss over training.")
