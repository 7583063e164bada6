"""The verdict and the opening statement, from a table of logits."""

import json

import numpy as np
import pandas as pd
import pytest

import speechprobe
from speechprobe.recipes.verb_particle.statistics.judging import flaw_of
from speechprobe.report.page import Table
from tests.support.builders import planted_logits

ENDS = ["estimate", "low", "high"]


def analyze(table, name="t", until="analyze", **settings):
    table.to_csv(f"{name}.csv", index=False)
    return speechprobe.run(until=until, logits=f"{name}.csv", out=name, **settings)


def test_the_reference_table_gives_the_same_verdicts_on_any_scale(shared):
    table = pd.read_csv(shared / "stats/logits.csv.gz").query("layer == 5")
    plain = analyze(table)
    scaled = analyze(table.assign(logit=600 + 40 * table["logit"]), "scaled")
    verdicts = plain.table("verdicts")
    assert list(verdicts["verdict"]) == ["negative", "inconclusive"]
    assert list(verdicts["se"]) == pytest.approx([0.212, 0.285], rel=0.02)  # clubSandwich's CR2
    assert scaled.table("verdicts")["verdict"].equals(verdicts["verdict"])
    np.testing.assert_allclose(scaled.table("verdicts")[ENDS], 40 * verdicts[ENDS], rtol=1e-4)
    brms = json.loads((shared / "stats/brms.json").read_text())[1]
    for results, scale in ((plain, 1), (scaled, 40)):
        freq = results.table("effects").set_index("term").loc["freq"]
        assert freq["mean"] / scale == pytest.approx(brms["mean"], abs=0.15 * brms["sd"])


def test_the_papers_prior_is_a_setting():
    table = planted_logits(freq=-1).assign(logit=lambda rows: 40 * rows["logit"])
    slopes = [
        analyze(table, prior, prior=prior).table("effects").set_index("term")["mean"]["freq"]
        for prior in ("scaled", "paper")
    ]
    assert slopes[0] < -30 < -2 < slopes[1]


def test_lemmas_are_derived_where_the_table_has_none():
    verbs = [
        "pick",
        "look",
        "turn",
        "call",
        "open",
        "fill",
        "pull",
        "push",
        "warm",
        "hook",
        "lock",
        "mess",
        "end",
    ]
    phrases = [f"{verb}{ending} up" for verb in verbs for ending in ("", "ed", "ing")]
    table = planted_logits(phrases=len(phrases))
    number = table["phrase"].str.extract(r"(\d+)")[0].astype(int)
    table["phrase"] = np.array(phrases)[number]
    assert set(analyze(table).table("verdicts")["lemmas"]) == {len(verbs)}
    table["lemma"] = pd.Series(np.where(number < 6, "PICK", None))
    table.loc[0, "lemma"] = "a tagger's slip"
    assert set(analyze(table, "given").table("verdicts")["lemmas"]) == {len(verbs) - 1}


def test_the_opening_states_the_sample_the_answer_and_the_doubts():
    up = planted_logits(phrases=80, freq=-1)
    up.loc[up["phrase"].isin(["v0 up", "v1 up"]), "phrase_count"] = 0
    his = planted_logits(seed=1, phrases=80, freq=-1.5)
    table = pd.concat(
        [
            up.assign(control="none", variant="none"),
            his.assign(control="placebo", variant="his", phrase=his["phrase"].str[:-2] + "his"),
            planted_logits(phrases=80, freq=0).assign(control="untrained", variant="none"),
        ]
    )
    results = analyze(table, until="report")
    assert list(results.table("verdicts")["control"]) == ["none", "none"]
    page = " ".join((results.folder / "report.html").read_text("utf-8").split())
    sentences = [
        "Does the model store a common phrase of verb + “up” as a whole?",
        "390 tokens of 78 phrases",
        "Another 10 tokens, of 2 phrases (2.5% of all), were lost for want of counts",
        "Frequency: a negative effect, with caution.",
        "In more frequent phrases, “up” is less like standalone “up”.",
        "one twin cannot show how twins vary",
        "not particular to “up”: it is also seen for verb + “his”",
        "Predictability:",
        "Not checked: probes trained on shuffled labels",
        "figures/verdict.pdf",
        "fitted to 390 tokens",
    ]
    places = [page.index(sentence) for sentence in sentences]
    assert places == sorted(places)


def test_a_second_source_that_disagrees_withholds_the_verdict(tmp_path):
    table = planted_logits(phrases=150, freq=-1)
    counts = table.drop_duplicates("phrase")[["phrase", "phrase_count", "verb_count"]]
    counts.assign(phrase=counts["phrase"].to_numpy()[::-1]).to_csv("other.csv", index=False)
    freq = analyze(table, second_counts="other.csv").table("verdicts").iloc[0]
    assert (freq["verdict"], "two sources" in freq["reason"]) == ("withheld", True)
    (tmp_path / "other.csv").unlink()
    assert speechprobe.run(until="analyze", out="t").table("verdicts")["verdict"][0] == "withheld"
    again = speechprobe.run(until="analyze", out="t", second_counts="none")
    assert again.table("verdicts")["verdict"][0] == "negative"


@pytest.mark.parametrize("weakness", [{"positives": 99}, {"accuracy": 0.6}, {"converged": False}])
def test_a_weak_probe_supports_no_verdict(weakness):
    sound = {"positives": 100, "accuracy": 0.75, "converged": True}
    assert flaw_of(sound) is None
    assert flaw_of(sound | weakness)


def test_latex_keeps_text_as_text():
    latex = Table("t", "", pd.DataFrame({"a_b": ["\\input{x} & 5%"], "c": ["[1, 2]"]})).latex
    assert r"\textbackslash{}input\{x\} \& 5\% & {[1, 2]} \\" in latex
    assert r"a\_b" in latex
