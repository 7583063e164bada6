"""Behaviour in a study's run folder, and its verdict."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import speechprobe
from speechprobe.commands.app import app
from speechprobe.keys import Key
from speechprobe.recipes.verb_particle.counts import Counts
from speechprobe.recipes.verb_particle.results import KeptSample
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.recipes.verb_particle.statistics.analysis import Analysis
from speechprobe.recipes.verb_particle.statistics.behaviour import with_behaviour
from speechprobe.recipes.verb_particle.statistics.joining import Logits
from speechprobe.runs.behaviour import Behaviour
from tests.support.builders import flags, planted_logits, read_csv


def test_a_planted_reliance_is_found_in_the_target_alone_and_a_few_misses_are_not_judged():
    up, the = (
        planted_logits(n, 80, 3, freq=slope, phrase_sd=0.3) for n, slope in enumerate((2, 0))
    )
    the = the.assign(item="the " + the["item"], phrase=the["phrase"].str.replace("up", "the"))
    labels = {"split": "test", "segment": "s", "recording": "r", "position": 1}
    target, placebo = (
        KeptSample(rows.assign(lemma=rows["phrase"], **labels), [], 0) for rows in (up, the)
    )
    counts = pd.concat([up, the])[["phrase", "phrase_count", "verb_count"]].drop_duplicates()
    sample = KeptSample(target.items, [], 0, placebos={"the": placebo})
    key, parts = Key("m", "r", "input", "none"), []
    for whose, rows in ((key, up), (key._replace(control="placebo", variant="the"), the)):
        # Both baselines lose as much as the target's word does beyond its own.
        for baseline, lost in (
            ("none", rows["logit"] + 2 * rows["freq"]),
            ("elsewhere", 2 * rows["freq"]),
        ):
            table = rows[["item"]].assign(baseline=baseline, clean=0.0, edited=-lost, effect=-lost)
            parts.append(
                whose.label(table.assign(edit="occlude", at="previous", group=rows["phrase"]))
            )
    heard = key.label(up[["item"]].assign(heard=up.index > 5, log_prob=0.0, group=up["phrase"]))
    results = [
        Behaviour("interventions", "", pd.concat(parts, ignore_index=True), []),
        Behaviour("recognition", "", heard, []),
    ]
    logits = Logits(sample, [], {"m": Counts(counts, "planted")})
    tables = with_behaviour(Analysis({}, [], []), results, logits, StudySettings()).tables
    verdicts = tables["behaviour_verdicts"].set_index(["outcome", "term"])
    reliance = verdicts.loc["reliance", "freq"]
    assert (reliance["verdict"], reliance["placebos"]) == ("positive", "particular")
    assert reliance["estimate"] == pytest.approx(2, abs=0.3)
    assert set(verdicts.loc["missed", "verdict"]) == {"withheld"}
    assert verdicts.loc["missed", "reason"].str.startswith("6 of 240 units were missed").all()


@pytest.mark.slow
def test_behaviour_joins_a_study_until_a_word_moves(speech_corpus, small_whisper, tmp_path):
    times, out = shutil.copy(speech_corpus / "times.ctm", tmp_path / "times.ctm"), tmp_path / "run"
    study = {"corpus": speech_corpus, "model": small_whisper, "aligner": times, "control": "none"}
    speechprobe.run(
        **study, min_per_phrase=2, max_per_phrase=2, window="trim", out=out, until="probe"
    )
    asked = flags(out=out, at="previous", formula="effect ~ freq + duration")
    result = CliRunner().invoke(app, ["intervene", *asked], catch_exceptions=False)
    assert result.exit_code == 0, result.output

    tests = read_csv(out / "items.csv").query("split == 'test'").set_index("item")
    edits = read_csv(out / "interventions.csv").query("baseline == 'none'").set_index("item")
    dropped = read_csv(out / "dropped.csv").query("step.str.startswith('occlude')")
    assert sorted([*edits.index, *dropped["id"]]) == sorted(tests.index)
    assert (edits["edited_word"].str.lower() + " up" == tests["phrase"][edits.index]).all()
    rows = edits.join(
        pd.read_parquet(out / "logits.parquet").groupby("item")[["freq", "duration"]].first()
    )
    scaled = (rows[["freq", "duration"]] / rows[["freq", "duration"]].std()).assign(one=1)
    fits = read_csv(out / "behaviour_fits.csv").query("baseline == 'none'").set_index("term")
    assert fits["mean"]["freq"] == pytest.approx(np.linalg.lstsq(scaled, rows["effect"])[0][0])
    page = (out / "report.html").read_text("utf-8")
    assert {"effects", "occlude", "behaviour_verdicts"} <= set(
        re.findall(r"figures/(\w+)\.pdf", page)
    )

    verdicts = read_csv(out / "behaviour_verdicts.csv")
    shutil.rmtree(out / "store")
    speechprobe.run(out=out, until="analyze")
    pd.testing.assert_frame_equal(read_csv(out / "behaviour_verdicts.csv"), verdicts)

    lines = [line.split() for line in times.read_text("utf-8").splitlines()]
    first = next(line for line in lines if line[0] == edits["segment"].iloc[0])
    first[2:4] = f"{float(first[2]) + 0.02:.2f}", f"{float(first[3]) - 0.02:.2f}"
    times.write_text("".join(" ".join(line) + "\n" for line in lines), "utf-8")
    speechprobe.run(out=out, until="align")
    assert not [*out.glob("behaviour*"), *out.glob("interventions.csv"), *out.glob("report.html")]
