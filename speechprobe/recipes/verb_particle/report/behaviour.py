"""The verdicts on recognition and occlusion, as a table and a figure."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from speechprobe.keys import view_names
from speechprobe.recipes.verb_particle.report.controls import forest
from speechprobe.recipes.verb_particle.report.evidence import Evidence
from speechprobe.report import canvas
from speechprobe.report.behaviour.parts import word_at
from speechprobe.report.page import Picture, Table, fixed, interval

NAME = "behaviour_verdicts"

_SAME_CLAIM = ["model", "revision", "outcome", "at"]


def behaviour_verdict_table(evidence: Evidence) -> Table | None:
    if (rows := evidence.table(NAME)).empty:
        return None
    cells = {
        "Model": view_names(rows),
        "Outcome": [_outcome(row, evidence) for _, row in rows.iterrows()],
        "Term": rows["term"],
        "Verdict": rows["verdict"],
        "Slope": fixed(rows["estimate"], 3),
        "95% interval": interval(rows, "low", "high", 3),
        "Remarks": rows[["reason", "cautions"]].fillna("").agg("".join, axis=1),
    }
    caption = (
        "The verdict's rules, applied to behaviour. A slope is in nats, or in the share missed, for"
        " each SD of the term."
    )
    return Table(NAME, caption, pd.DataFrame(cells))


def draw_behaviour_verdicts(evidence: Evidence, folder: Path) -> Iterator[Picture]:
    verdicts, checks = evidence.table(NAME), evidence.table("behaviour_checks")
    if verdicts.empty:
        return
    bands = {}
    for claim, rows in verdicts.assign(view=view_names(verdicts)).groupby(_SAME_CLAIM, sort=False):
        title = f"{rows['view'].iloc[0]}: {_outcome(rows.iloc[0], evidence)}"
        bands[title] = rows, checks[(checks[_SAME_CLAIM] == list(claim)).all(axis=1)]
    caption = (
        "Slopes of behaviour with 95% intervals, each beside its checks. For chance, the band holds"
        " 95% of the slopes."
    )
    with canvas.house_style():
        if figure := forest(bands, replace(evidence.wording, outcome="outcome")):
            yield canvas.save(figure, folder, NAME, caption)


def _outcome(row: pd.Series, evidence: Evidence) -> str:
    word = evidence.wording.word
    if row["outcome"] == "missed":
        return f"{word} is missed"
    return f"reliance on {word if row['at'] == 'unit' else word_at(row['at'])}"
