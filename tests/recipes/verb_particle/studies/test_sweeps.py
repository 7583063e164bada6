import numpy as np
import pandas as pd
import pytest

import speechprobe
from corpora.units.patterns import Pattern
from speechprobe import InputError
from speechprobe.keys import Key
from speechprobe.recipes.verb_particle.construction import wording_of
from speechprobe.recipes.verb_particle.report.evidence import Evidence
from speechprobe.recipes.verb_particle.report.sweep import sweep, sweep_table
from speechprobe.recipes.verb_particle.statistics.fits import Collector, Plan, analyze_logits
from speechprobe.recipes.verb_particle.statistics.sweeps import slopes_over_training
from tests.support.builders import cli, flags, planted_logits, save_language_model
from tests.support.hub import hub
from textprobe.checkpoints import checkpoint_path, choose_checkpoints, tokens_at_revision

TOKENS = {("m", "late"): 2_000_000, ("m", "early"): 0, ("m", "middle"): 1_000_000}


def test_a_slope_planted_to_emerge_in_one_component_is_drawn_there_alone():
    found = Collector()
    for (model, revision), tokens in TOKENS.items():
        for component, variant, slope in (
            ("encoder", "none", 0),
            ("encoder", "last-frame", 5),
            ("decoder", "none", -tokens / 1e6),
        ):
            key = Key(model, revision, component, "standalone", variant=variant)._asdict()
            logits = planted_logits(phrases=80, layers=2, freq=slope, phrase_sd=0.2)
            for name, table in analyze_logits(logits, Plan(depth="every layer")).items():
                found.add(name, table, **key)
            found.add("probes", pd.DataFrame({"layer": [0, 1], "accuracy": [0.8, 0.9]}), **key)
    tables = found.tables()
    rows = tables["sweep"] = slopes_over_training(tables, TOKENS)
    last = rows.query("layer == 1 and term == 'freq'").pivot_table(
        "mean", "tokens_seen", "component"
    )
    np.testing.assert_allclose(last[["encoder", "decoder"]], [[0, 0], [0, -1], [0, -2]], atol=0.2)

    evidence = Evidence(
        "corpus", wording_of(Pattern.parse("VERB [up]")), tables, "", tokens_seen=TOKENS
    )
    panels = {axes.get_title(): axes for axes in sweep(evidence).axes}
    [line] = [line for line in panels["m decoder"].lines if line.get_label() == "layer 1"]
    planted = rows.query("layer == 1 and term == 'freq' and component == 'decoder'")
    assert list(line.get_xdata()) == [0, 1, 2]
    np.testing.assert_allclose(line.get_ydata(), planted["mean"] / planted["logit_sd"])
    assert sweep_table(evidence).rows[-1][:3] == ["m decoder", "2,000,000", "0.900"]
    assert slopes_over_training(tables, {("m", "late"): 5}).empty


def test_revision_names_give_the_tokens_seen():
    assert tokens_at_revision("EleutherAI/pythia-70m", "step143000") == 299_892_736_000
    assert tokens_at_revision("allenai/OLMo", "stage1-step1000-tokens5B") == 5 * 10**9
    assert tokens_at_revision("other/model", "step10") is None


def test_a_checkpoint_is_named_with_or_without_its_zeros(tmp_path):
    (tmp_path / "training.json").touch()
    for tokens in (0, 512, 1_024):
        checkpoint_path(tmp_path, tokens).mkdir()
    assert list(choose_checkpoints(tmp_path, ["tokens-00000001024", "tokens-0"])) == [0, 1_024]
    with pytest.raises(InputError, match="It has: tokens-0, tokens-512, tokens-1024"):
        choose_checkpoints(tmp_path, ["step0"])


@pytest.mark.slow
def test_hub_revisions_are_swept_and_run_offline_once_fetched(text_corpus, small_lm, tmp_path):
    folders = {"step0": save_language_model(tmp_path / "step0", seed=1), "step1000": small_lm}
    revisions = {
        name: {file.name: file.read_bytes() for file in folder.iterdir()}
        for name, folder in (folders | {"final": small_lm}).items()
    }
    models = flags(model="lab/pythia", revision=list(revisions), aligner="none")
    with hub({"lab/pythia": revisions}, tmp_path / "hf") as environment:
        done = cli("fetch", *models, env=environment)
    assert done.returncode == 0, done.stderr
    study = flags(corpus=text_corpus, min_per_phrase=5, experiment="standalone", out="run")
    twin = flags(control=["none", "untrained"], untrained_revision="step0")
    done = cli("probe", *study, *models, *twin, env=environment | {"HF_HUB_OFFLINE": "1"})
    assert done.returncode == 0, done.stderr
    assert "do not say how many tokens they have seen" in done.stdout

    results = speechprobe.Results(tmp_path / "run")
    assert set(results.table("sweep")["tokens_seen"]) == {0, 1_000 * 1_024 * 2_048}
    logits = results.table("logits").pivot_table(
        "logit", ["item", "layer"], ["revision", "control"]
    )
    assert ("step0", "untrained") not in logits
    np.testing.assert_array_equal(logits["step0", "none"], logits["step1000", "untrained"])
    assert not np.allclose(logits["step0", "none"], logits["step1000", "none"])
