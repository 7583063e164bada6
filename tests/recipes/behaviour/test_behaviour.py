"""`transcribe`, `lens` and `intervene`, from Python and as commands."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
import transformers
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

import speechprobe
from corpora.errors import InputError
from speechprobe.commands.app import app
from speechprobe.models.answers import edits
from tests.support.answers import CTC, PYTHIA, WHISPER, real, spoken
from tests.support.builders import flags, read_csv

pytestmark = pytest.mark.online


def command(name, **settings):
    result = CliRunner().invoke(app, [name, *flags(**settings)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def forbid_models(monkeypatch):
    for module in ("models.answers.opening", "engine.timing.aligners"):
        monkeypatch.setattr(f"speechprobe.{module}.hold", lambda *_: pytest.fail("it was loaded"))


@pytest.fixture(scope="module")
def written(text_corpus):
    return speechprobe.select(speechprobe.open_corpus(text_corpus), "[up]", most=12)


@pytest.fixture(scope="module")
def heard(speech_corpus):
    units = speechprobe.select(speechprobe.open_corpus(speech_corpus), "[up]", most=5)
    return speechprobe.add_times(units, aligner=speech_corpus / "times.ctm")


def test_noise_depends_on_the_seed_and_not_on_order_names_or_company(
    heard, small_whisper, tmp_path
):
    def effects(units, store, **settings):
        found = speechprobe.intervene(small_whisper, units, store=tmp_path / store, **settings)
        return found.table.set_index(["segment", "baseline"])["effect"].sort_index()

    together = effects(heard[:3], "a")
    apart = effects(heard[2:0:-1].assign(item=["x", "y"]), "b", batch_size=2)
    assert len(apart) == 4
    np.testing.assert_allclose(apart, together[apart.index], atol=1e-5)
    assert not np.allclose(
        effects(heard[:1], "a", seed=1), together[heard["segment"][0]], atol=1e-5
    )


def test_a_function_edits_a_words_states_and_is_never_served_from_the_store(written, small_lm):
    shapes, scale = [], 1

    def edit(states):
        shapes.append(states.shape)
        return states * scale

    same = speechprobe.intervene(small_lm, written, edit, at="previous", layer=1)
    assert {width for _, width in shapes} == {32}
    assert set(same.table["baseline"]) == {"none", "elsewhere"}
    assert same.table["effect"].abs().max() < 1e-4
    assert len(same.table) / 2 + len(same.dropped) == len(written)
    scale = -1
    changed = speechprobe.intervene(small_lm, written, edit, at="previous", layer=1).table
    assert changed.groupby("baseline")["effect"].std()["none"] > 0.01


def test_a_rerun_loads_no_model(written, small_lm, monkeypatch):
    def ask():
        erased = speechprobe.intervene(small_lm, written, "erase", label="char_start")
        return pd.concat([speechprobe.lens(small_lm, written).table, erased.table])

    first = ask()
    forbid_models(monkeypatch)
    pd.testing.assert_frame_equal(ask(), first)


@pytest.mark.parametrize(
    ("model", "ask", "settings", "message"),
    [
        ("text", "transcribe", {}, "cannot transcribe.*use `lens`"),
        ("text", "intervene", {}, "hiding the unit changes nothing. Use --at previous"),
        ("text", "intervene", {"edit": "patch", "at": "next"}, "comes too late"),
        (
            "speech",
            "intervene",
            {"edit": "patch", "at": "next", "component": "decoder"},
            "too late",
        ),
        ("speech", "intervene", {"edit": "erase"}, "needs the column to erase"),
        ("speech", "intervene", {"edit": "erase", "label": "mood"}, "no column 'mood'"),
        ("speech", "intervene", {"at": "verb"}, "no column 'verb'"),
        ("speech", "intervene", {"layer": 1}, "--layer means nothing to `occlude`"),
        ("speech", "transcribe", {"formula": "effect ~ duration"}, "no column 'effect'"),
        ("speech", "lens", {"component": "text"}, "has no text"),
        ("headless", "lens", {}, "no output head.*wav2vec2-base-960h"),
    ],
)
def test_a_question_with_no_meaning_is_refused_before_any_work(
    speech_corpus, small_lm, small_whisper, tmp_path, monkeypatch, model, ask, settings, message
):
    transformers.Wav2Vec2Config(architectures=["Wav2Vec2Model"]).save_pretrained(tmp_path / "bare")
    models = {"text": small_lm, "speech": small_whisper, "headless": tmp_path / "bare"}
    units = speechprobe.select(speechprobe.open_corpus(speech_corpus), "[up]", most=2)
    forbid_models(monkeypatch)
    with pytest.raises(InputError, match=message):
        getattr(speechprobe, ask)(models[model], units, **settings)


def test_a_layer_that_the_model_lacks_is_refused(written, small_lm):
    with pytest.raises(InputError, match=r"no layer 3\. Choose a --layer from 0 to 2"):
        speechprobe.lens(small_lm, written, layer=3)


@pytest.mark.slow
@pytest.mark.parametrize("name", [WHISPER, CTC, PYTHIA])
def test_after_erasure_a_fresh_probe_is_at_chance(name, speech_corpus, monkeypatch):
    """The probe reads the very states from which the model went on."""
    corpus, hears = speechprobe.open_corpus(speech_corpus), name != PYTHIA
    units = speechprobe.select(corpus, "[*]").query("position > 1")
    if hears:  # a few sentences in each of two voices
        voices = units.drop_duplicates("segment").groupby("speaker").head(4)
        units = units[units["segment"].isin(voices["segment"])]
        units = units[units["speaker"].isin(sorted(set(units["speaker"]))[:2])]
        units = units.assign(kind=units["speaker"])
    else:  # the word before is a short one or a long one
        before = [text[:end].split()[-1] for text, end in units[["text", "char_start"]].values]
        units = units.assign(kind=["short" if len(word) < 4 else "long" for word in before])
    units = units.groupby("kind").head(units["kind"].value_counts().min())
    seen = {"none": [], "random": []}
    kinds = {(row.char_start, row.text): row.kind for row in units.itertuples()}

    def note(model, run, query, component, layer, changes):
        text = run.scene.heard.passage.text if hears else model.spell(run.scene.tokens)
        [kind] = {k for (at, t), k in kinds.items() if at == query.unit.char_start and text in t}
        for baseline, (_, states) in changes.items():
            seen[baseline].append((states.mean(dim=0).numpy(), kind))
            yield {"component": component, "layer": layer, "baseline": baseline, "edited": 0.0}

    monkeypatch.setattr(edits, "_rows", note)
    monkeypatch.setattr("speechprobe.engine.asking.load_answerer", lambda *_: real(name))
    where = {"component": "encoder", "aligner": speech_corpus / "times.ctm"} if hears else {}
    speechprobe.intervene(name, units, "erase", label="kind", layer=0, group_by="segment", **where)
    probe, folds = (
        make_pipeline(StandardScaler(), LogisticRegression()),
        StratifiedKFold(shuffle=True, random_state=0),
    )
    erased, baseline = (
        cross_val_score(probe, *map(np.array, zip(*pairs, strict=True)), cv=folds).mean()
        for pairs in seen.values()
    )
    # Where two classes have one mean, cross-validation on few units falls below chance.
    assert erased < 0.5 + 1 / np.sqrt(len(units))  # two standard errors
    assert baseline > 0.85


@pytest.mark.slow
def test_a_pattern_gets_tables_figures_and_a_report_that_add_up(
    speech_corpus, small_whisper, tmp_path
):
    source = {"corpus": speech_corpus, "pattern": "[up]", "aligner": speech_corpus / "times.ctm"}
    out = tmp_path / "run"
    command("lens", **source, most=6, model=small_whisper, out=out, formula="log_prob ~ duration")
    command("intervene", edit="patch", at=["previous", "next"], layer=1, out=out)
    lens, patched = read_csv(out / "lens.csv"), read_csv(out / "interventions.csv")
    assert lens.groupby(["component", "lens"]).size().to_dict() == {
        ("decoder", "logit"): 18,
        ("encoder", "decoder"): 18,
    }
    assert set(patched.query("at == 'next'")["component"]) == {"encoder"}
    means = patched.groupby(["at", "component", "baseline"])["effect"].mean()
    summary = read_csv(out / "behaviour.csv").set_index(["at", "component", "baseline"])
    np.testing.assert_allclose(summary["value"].sort_index()[means.index], means)
    at_layer = lens.query("component == 'decoder' and layer == 2")["log_prob"]
    fits = read_csv(out / "behaviour_fits.csv").query("component == 'decoder' and layer == 2")
    assert fits.set_index("term")["mean"]["Intercept"] == pytest.approx(at_layer.mean())
    funnel = read_csv(out / "funnel.csv")
    assert (funnel["entered"] - funnel["kept"]).sum() == read_csv(out / "dropped.csv")[
        "count"
    ].sum()

    shutil.rmtree(out / "store")
    (out / "report.html").unlink()
    command("report", out=out)
    page = (out / "report.html").read_text("utf-8")
    assert re.findall(r"figures/(\w+)\.pdf", page) == ["lens", "patch"]
    assert str(tmp_path) not in page

    command("lens", most=2, out=out)
    assert not (out / "interventions.csv").exists()
    assert not (out / "figures/patch.png").exists()


@pytest.mark.slow
def test_every_row_of_the_items_comes_through(tmp_path, monkeypatch):
    for name in ("phone.wav", "other.wav"):
        soundfile.write(tmp_path / name, spoken().samples, 16_000)
    (tmp_path / "items.csv").write_text(
        "Audio,Text,Word,word_start,word_end,heard\n"
        "phone.wav,She picked up the phone.,up,0.6,0.75,007\n"
        "other.wav,She picked out the phone.,out,0.6,0.75,NA\n"
        "phone.wav,She picked up the phone.,down,0.6,0.75,=1\n",
        "utf-8",
    )
    monkeypatch.setattr("speechprobe.engine.asking.load_answerer", lambda *_: real(WHISPER))
    command("transcribe", items="items.csv", model=WHISPER, out="run")
    table = pd.read_csv(tmp_path / "run/recognition.csv", dtype=str, keep_default_na=False)
    assert table["items_heard"].tolist() == ["007", "NA", "'=1"]
    assert table["heard"].tolist() == ["TRUE", "FALSE", ""]
    assert table["dropped"].tolist() == ["", "", "word is not in its text"]
    assert table["hypothesis"][1] == "She picked up the phone."
    assert float(table["log_prob"][0]) > -0.1 > -3 > float(table["log_prob"][1])


def test_a_word_that_cannot_be_timed_is_still_transcribed(speech_corpus, tmp_path, monkeypatch):
    """Leaving out what the aligner cannot place would leave out the likeliest misses."""
    units = speechprobe.select(speechprobe.open_corpus(speech_corpus), "[up]", most=2)
    lines = (speech_corpus / "times.ctm").read_text("utf-8").splitlines(keepends=True)
    lost = units["segment"][0]
    kept = (line for line in lines if not (line.startswith(lost) and line.endswith(" up\n")))
    (tmp_path / "times.ctm").write_text("".join(kept), "utf-8")
    monkeypatch.setattr("speechprobe.engine.asking.load_answerer", lambda *_: real(CTC))
    found = speechprobe.transcribe(CTC, units, aligner=tmp_path / "times.ctm").table
    assert found[["aligned", "heard"]].values.tolist() == [[False, True], [True, True]]
