"""The report of a verb phrase study."""

from pathlib import Path

import pandas as pd

from speechprobe.backend.report.evidence import Evidence
from speechprobe.backend.report.figures import draw_figures
from speechprobe.backend.report.findings import state_findings
from speechprobe.backend.report.page import write_page
from speechprobe.backend.report.tables import build_tables, formula_names, list_problems

EXTREMES = 4


def extreme_phrases(phrases: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The phrases with the highest and the lowest mean logit."""
    if phrases.empty:
        return {}
    ranked, count = phrases.sort_values("logit"), min(EXTREMES, len(phrases) // 2)
    return {"Most": ranked.iloc[::-1].head(count), "Least": ranked.head(count)}


def write_study_report(evidence: Evidence, folder: Path) -> list[Path]:
    """Writes report.html, and returns the figures and tables written beside it."""
    tables = build_tables(evidence)
    pictures = {picture.name: picture for picture in draw_figures(evidence, folder / "figures")}
    write_page(
        "study.html",
        folder,
        tables,
        evidence=evidence,
        findings=state_findings(evidence),
        problems=list_problems(evidence),
        formulas=formula_names(evidence),
        pictures=pictures,
        extremes={
            key: extreme_phrases(evidence.table("phrases", key)) for key in evidence.featured
        },
    )
    figures = [f"figures/{name}.{suffix}" for name in pictures for suffix in ("png", "pdf")]
    return [folder / name for name in figures + [f"tables/{table.name}.tex" for table in tables]]
