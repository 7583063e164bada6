import numpy as np
import pytest

from corpora.units.patterns import Pattern
from speechprobe.keys import Key
from speechprobe.recipes.verb_particle.construction import wording_of
from speechprobe.recipes.verb_particle.report import figures
from speechprobe.recipes.verb_particle.report.evidence import Evidence
from speechprobe.recipes.verb_particle.statistics.fits import Collector, Plan, analyze_logits
from tests.support.builders import planted_logits

LAYERS = 5
LOGITS = planted_logits(phrases=150, items=4, layers=LAYERS, freq=-2, phrase_sd=0.1)
SCALES = {"encoder": 1, "decoder": 10}


@pytest.fixture(scope="module")
def evidence():
    """An effect that grows with depth, on top of a far larger difference between layers."""
    levels = LOGITS["logit"] + 30 * LOGITS["layer"]
    return analysed({name: LOGITS.assign(logit=scale * levels) for name, scale in SCALES.items()})


def analysed(by_component):
    found = Collector()
    for component, rows in by_component.items():
        for name, table in analyze_logits(rows, Plan()).items():
            found.add(name, table, **Key("m", "r", component, "standalone")._asdict())
    return Evidence("corpus", wording_of(Pattern.parse("VERB [up]")), found.tables(), "")


def test_the_heat_map_shows_the_planted_effect_and_not_the_layers_levels(evidence):
    panels = figures.surfaces(evidence).axes
    freq = LOGITS["freq"]
    x = (np.linspace(*freq.quantile([0.025, 0.975]), 30) - freq.median()) / freq.std()
    planted = -2 * np.outer(x, np.arange(1, LAYERS + 1) / LAYERS)
    for stack, scale in zip((panels[:2], panels[2:4]), SCALES.values(), strict=True):
        upper, lower = (axes.collections[0] for axes in stack)
        np.testing.assert_allclose(upper.get_array() / scale, planted, atol=0.25)
        assert upper.get_clim() == lower.get_clim()
        assert upper.norm(0) == 0.5
        assert upper.get_clim()[1] >= abs(upper.get_array()).max()


def test_the_heat_map_of_no_effect_is_pale():
    figure = figures.surfaces(analysed({"encoder": planted_logits(layers=LAYERS, freq=0)}))
    for [mesh] in (axes.collections for axes in figure.axes[:2]):
        assert abs(mesh.get_array()).mean() < 0.2 * mesh.get_clim()[1]


def test_slopes_in_sds_share_a_scale_and_the_logits_of_two_models_do_not(evidence):
    assert len({axes.get_ylim() for axes in figures.slopes(evidence).axes}) == 1
    a, b, c, d = (axes.get_ylim() for axes in figures.contrasts(evidence).axes)
    assert a == b != c == d
