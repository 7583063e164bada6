import pandas as pd
import pytest

from speechprobe.recipes.verb_particle.report.evidence import Evidence
from speechprobe.recipes.verb_particle.report.findings import state_findings
from speechprobe.recipes.verb_particle.statistics.comparisons import ranges
from speechprobe.recipes.verb_particle.statistics.fits import Plan, analyze_logits
from speechprobe.report.page import Table
from speechprobe.runs.keys import Key
from tests.support.builders import planted_logits

KEY = Key("m", "r", "encoder", "standalone")


def finding(slopes, positives=1_000, accuracy=0.99, **options):
    parts = {
        "probes": [
            KEY.label(
                pd.DataFrame(
                    [{"layer": 0, "positives": positives, "accuracy": accuracy, "converged": True}]
                )
            )
        ]
    }
    for control, slope in slopes.items():
        for name, table in analyze_logits(
            planted_logits(seed=1, phrases=80, freq=slope), Plan(depth="last layer")
        ).items():
            parts.setdefault(name, []).append(KEY._replace(control=control).label(table))
    tables = {name: pd.concat(own, ignore_index=True) for name, own in parts.items()}
    tables["ranges"] = ranges(tables["effects"])
    [found] = state_findings(Evidence("c", "up", tables, "", is_speech=True, **options))
    return found


def test_an_effect_is_stated_with_its_interval_and_the_controls_not_run():
    found = finding({"none": -1, "shuffled": 0})
    assert found.statements[0].startswith(
        "In more frequent phrases, up is less like standalone up: −"
    )
    assert "95% interval" in found.statements[0]
    assert found.statements[0].endswith("It holds under every check that was run.")
    assert found.statements[1].startswith("There is no credible effect of predictability")
    assert found.not_run == ["untrained", "permuted", "resampled", "dimensions", "acoustic"]


@pytest.mark.parametrize(
    ("control", "slope", "doubt"),
    [
        ("acoustic", -1, "log-mel"),
        ("shuffled", 3, "shuffled labels"),
        ("resampled", 1, "training set"),
        ("dimensions", 0, "common width"),
    ],
)
def test_a_failed_control_qualifies_the_statement(control, slope, doubt):
    statement = finding({"none": -1, control: slope}).statements[0]
    assert "with caution" in statement
    assert doubt in statement


@pytest.mark.parametrize("weakness", [{"positives": 99}, {"accuracy": 0.6}, {"is_synthetic": True}])
def test_a_weak_probe_gives_estimates_but_no_verdict(weakness):
    found = finding({"none": -1}, **weakness)
    assert found.withheld
    assert all(statement.startswith("Estimate:") for statement in found.statements)


def test_latex_keeps_text_as_text():
    latex = Table("t", "", pd.DataFrame({"a_b": ["\\input{x} & 5%"], "c": ["[1, 2]"]})).latex
    assert r"\textbackslash{}input\{x\} \& 5\% & {[1, 2]} \\" in latex
    assert r"a\_b" in latex
