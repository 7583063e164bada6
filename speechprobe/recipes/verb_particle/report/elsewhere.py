"""A pattern of one phrase, beside the same word elsewhere: its figure and its table."""

from itertools import chain

import pandas as pd
from matplotlib.figure import Figure

from speechprobe.recipes.verb_particle.report.evidence import Evidence
from speechprobe.report import canvas
from speechprobe.report.page import Table, fixed, interval


def elsewhere(evidence: Evidence) -> Figure | None:
    keys = [key for key in evidence.featured if not evidence.table("elsewhere", key).empty]
    if not keys:
        return None
    figure, stacks = canvas.panels([evidence.name(key) for key in keys])
    for key, [axes] in zip(keys, stacks, strict=True):
        rows, ink = _in_sds(evidence.table("elsewhere", key)), canvas.colour(0)
        axes.fill_between(rows["layer"], rows["low"], rows["high"], color=ink, alpha=0.2, lw=0)
        axes.plot(rows["layer"], rows["difference"], ".-", color=ink, label="model")
        twins = _in_sds(evidence.controls_of("elsewhere", key, "untrained"))
        for _, twin in twins.groupby("seed"):
            axes.plot(twin["layer"], twin["difference"], ":", c=canvas.GREY, label="untrained twin")
        sound = _in_sds(evidence.controls_of("elsewhere", key, "acoustic"))
        for value in sound["difference"] if key.component != "text" else ():
            axes.axhline(value, color=canvas.GREY, linestyle="--", label="the sound alone")
        axes.set_ylabel("In the phrase − elsewhere\n(SDs of the logit)")
        canvas.layer_axis(axes)
        canvas.zero_line(axes)
    canvas.share_y(chain(*stacks))
    return canvas.finish(figure)


def elsewhere_table(evidence: Evidence) -> Table | None:
    rows = evidence.of_featured("elsewhere")
    if rows.empty:
        return None
    cells = {
        "Model": rows["view"],
        "Layer": fixed(rows["layer"], 0),
        "In the phrase": fixed(rows["logit"]),
        "Elsewhere": fixed(rows["logit_elsewhere"]),
        "Difference": fixed(rows["difference"]),
        "95% interval": interval(rows, "low", "high"),
    }
    caption = f"The mean logit of {evidence.wording.word} in the phrase and elsewhere."
    return Table("elsewhere", caption, pd.DataFrame(cells))


def _in_sds(rows: pd.DataFrame) -> pd.DataFrame:
    ends = ("difference", "low", "high")
    return rows.assign(**{end: rows[end] / rows["logit_sd"] for end in ends})
