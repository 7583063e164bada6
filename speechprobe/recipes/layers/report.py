"""The report of an analysis of layers."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from speechprobe.engine.store import Store
from speechprobe.report.canvas import house_style, save
from speechprobe.report.drawing import draw_once
from speechprobe.report.maps import confusion_figure, map_figure, similarity_figure
from speechprobe.report.page import Picture, funnel_table, write_page
from speechprobe.report.peaks import peak_table
from speechprobe.report.profiles import (
    BANDS,
    METRIC_NAMES,
    MODEL_COLUMNS,
    label_title,
    layer_name,
    model_names,
    profile_figure,
)

_PROFILES = {
    "profile": (("accuracy", "r2"), "Each label's held-out score at each layer."),
    "selectivity": (("selectivity",), "Accuracy less that on random classes of word types."),
    "compression": (("compression",), "A uniform code's length over the online code's."),
}


@dataclass(frozen=True)
class Section:
    """What the report says of one label. `slug` is in the names of its figures."""

    title: str
    slug: str
    sample: str
    findings: list[str]


def write_report(
    tables: Mapping[str, pd.DataFrame],
    funnel: pd.DataFrame,
    cautions: list[str],
    methods: str,
    folder: Path,
    store: Store,
) -> list[Path]:
    """Returns the files written, the page first."""
    shown, sections = [funnel_table(funnel, "dropped.csv lists what was left out.")], {}
    if "layers" in tables:
        shown.append(peak_table(tables["peaks"], tables["layers"]))
        sections = _sections(tables["layers"], tables["peaks"])
    return write_page(
        Path(__file__).parent / "templates" / "layers.html",
        folder,
        shown,
        draw_once(store, folder / "figures", _draw, tables, sections),
        sections=sections.values(),
        cautions=cautions,
        methods=methods,
    )


def _sections(layers: pd.DataFrame, peaks: pd.DataFrame) -> dict[str, Section]:
    names, sections = model_names(peaks), {}
    for number, (label, rows) in enumerate(layers.groupby("label", sort=False), 1):
        first = rows.iloc[0]
        classes = f" in {first['classes']} classes" * bool(first["classes"])
        sample = (
            f"{first['units']:,} {first['unit']}s{classes}, from {first['groups']:,} "
            f"{first['held_out']}s that are held out in turn."
        )
        its = peaks[peaks["label"] == label]
        findings = [_finding(names[tuple(peak[MODEL_COLUMNS])], peak) for _, peak in its.iterrows()]
        # A label is the user's text, so only a plain one goes into a file's name.
        is_plain = str(label).isascii() and str(label).isidentifier() and str(label).islower()
        slug = str(label) if is_plain else str(number)
        sections[str(label)] = Section(label_title(rows), slug, sample, findings)
    return sections


def _finding(model: str, peak: pd.Series) -> str:
    place = "the input" if peak["layer"] < 0 else f"layer {peak['layer']}"
    metric = METRIC_NAMES[peak["metric"]].replace("Accuracy", "accuracy")
    best = (
        f"{model} does best at {place}, with {metric} {peak['value']:.2f}"
        f" [{peak['low']:.2f}, {peak['high']:.2f}]."
    )
    if not peak["above_baseline"]:
        return f"{best} No layer is credibly above the baseline, so there is no peak to speak of."
    others = [layer_name(tied) for tied in json.loads(peak["tied"]) if tied != peak["layer"]]
    if not peak["credible"]:
        shape = (
            "That is above the baseline, but no layer is credibly worse: the peak is not credible."
        )
    elif others:
        shape = f"The peak is credible, but these layers may do as well: {', '.join(others)}."
    else:
        shape = "The peak is credible, and above every other layer."
    if pd.isna(peak["above_acoustic"]):
        return f"{best} {shape}"
    return f"{best} {shape} It is {'' if peak['above_acoustic'] else 'not '}credibly above log-mel."


def _draw(
    tables: Mapping[str, pd.DataFrame], sections: Mapping[str, Section], folder: Path
) -> list[Picture]:
    with house_style():
        figures = _figures(tables, sections)
        return [save(figure, folder, name, caption) for name, figure, caption in figures]


def _figures(
    tables: Mapping[str, pd.DataFrame], sections: Mapping[str, Section]
) -> Iterator[tuple[str, Figure, str]]:
    for name, (metrics, caption) in _PROFILES.items():
        if sections and tables["layers"]["metric"].isin(metrics).any():
            yield name, profile_figure(tables["layers"], metrics), f"{caption} {BANDS}"
    for name, draw, caption in (
        ("confusions", confusion_figure, "Held-out predictions of {} at the best layer."),
        ("maps", map_figure, "Held-out units by {}, on axes that were fitted to other units."),
    ):
        for label, rows in tables[name].groupby("label", sort=False) if name in tables else ():
            section = sections[str(label)]
            yield f"{name}-{section.slug}", draw(rows), caption.format(section.title)
    caption = "Linear CKA between layers, unbiased, on standardised vectors of the same units."
    yield "similarity", similarity_figure(tables["similarity"]), caption
