"""Writing report.html, with its figures and tables."""

from functools import partial
from pathlib import Path

from corpora.parallel import Cores
from speechprobe.engine.store import Store
from speechprobe.recipes.verb_particle.report.behaviour import (
    behaviour_verdict_table,
    draw_behaviour_verdicts,
)
from speechprobe.recipes.verb_particle.report.clips import draw_clip
from speechprobe.recipes.verb_particle.report.evidence import Evidence
from speechprobe.recipes.verb_particle.report.figures import draw_figures
from speechprobe.recipes.verb_particle.report.findings import state_findings
from speechprobe.recipes.verb_particle.report.tables import (
    build_tables,
    formula_names,
    list_problems,
)
from speechprobe.report.behaviour.figures import draw_behaviour
from speechprobe.report.behaviour.tables import describe_behaviour, tabulate_behaviour
from speechprobe.report.drawing import draw_once
from speechprobe.report.page import Picture, write_page
from speechprobe.report.peaks import peak_table


def write_report(evidence: Evidence, folder: Path, store: Store, cores: Cores) -> list[Path]:
    """Returns the files written, the page first."""
    tables = [*build_tables(evidence), *tabulate_behaviour(evidence.tables)]
    tables += filter(None, [behaviour_verdict_table(evidence)])
    tables += [peak_table(**evidence.profile.tables)] if evidence.profile.tables else []
    pictures = draw_once(store, folder / "figures", partial(_draw, cores), evidence)
    items = evidence.items.set_index("item") if evidence.is_speech else evidence.items
    clips = {
        place: clip
        for place, item in evidence.typical_items().items()
        if (clip := draw_clip(items.loc[[item]].iloc[0], folder))
    }
    written = write_page(
        Path(__file__).parent / "templates" / "study.html",
        folder,
        tables,
        pictures,
        evidence=evidence,
        wording=evidence.wording,
        findings=state_findings(evidence),
        problems=list_problems(evidence),
        formulas=formula_names(evidence),
        clips=clips,
        behaviour=describe_behaviour(evidence.tables),
        extremes={key: evidence.extreme_phrases(key) for key in evidence.featured},
    )
    return [*written, *(folder / clip.spectrogram for clip in clips.values())]


def _draw(cores: Cores, evidence: Evidence, folder: Path) -> list[Picture]:
    return [
        *draw_figures(evidence, folder, cores),
        *draw_behaviour(evidence.tables, folder),
        *draw_behaviour_verdicts(evidence, folder),
    ]
