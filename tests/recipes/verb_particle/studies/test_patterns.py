"""Whole studies of other patterns than verb + up."""

import html
import json
import random
import re
from pathlib import Path

import numpy as np
import pytest

import speechprobe
from speechprobe import InputError
from speechprobe.recipes.verb_particle.counts import write_counts
from speechprobe.recipes.verb_particle.settings import CountSettings
from tests.support.builders import read_csv
from tests.support.pages import PAGES, blocks

pytestmark = [pytest.mark.online, pytest.mark.slow]

NOUNS = "bread butter salt pepper milk sugar tea coffee rice fish cheese wine water fruit meat soup"
VERBS = "picked lifted held pulled woke cheered dressed backed warmed tied"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    rng, nouns, texts = random.Random(0), NOUNS.split(), []

    def add(frame, times):
        people, times_of_day = ["We", "They", "You", "People"], ["today", "then", "there", "again"]
        for _ in range(times):
            when = f"{rng.choice(times_of_day)} in {rng.randrange(1000, 2000)}"
            texts.append(f"{rng.choice(people)} {frame} {when}.")

    for first, second in zip(nouns, nouns[1:], strict=False):  # noqa: RUF007
        add(f"bought some {first} and {second}", rng.randrange(3, 8))
        add(f"bought {first} and left", rng.randrange(1, 4))
        add(f"wanted the {second}", 9)
    for verb in VERBS.split():
        add(f"{verb} him up", rng.randrange(3, 8))
        add(f"{verb} him", rng.randrange(1, 6))
    add("enjoyed a long steep walk up the hill", 30)
    add("said that we don't know", 24)
    add("know the answer", 40)
    path = tmp_path_factory.mktemp("patterns") / "corpus.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


def words_of_report(results):
    """But for the references, whose titles are not ours."""
    page = (results.folder / "report.html").read_text("utf-8")
    page = re.sub(r'(?s)<style.*?</style>|<ul class="references">.*?</ul>|<[^>]+>', " ", page)
    return " ".join(html.unescape(page).split())


def test_a_binomial(corpus, small_lm):
    study = {"corpus": corpus, "model": small_lm, "min_per_phrase": 3, "projection_width": 8}
    results = speechprobe.run(pattern="NOUN and [NOUN]", counts="corpus", out="run", **study)
    checks = results.table("checks").query("term == 'freq'").set_index("check")
    assert set(checks.dropna(subset="passed").index) == {
        *("verb", "permuted", "shuffled", "dimensions", "formula")
    }
    assert set(checks[checks["passed"].isna()].index) == {"placebo", "resampled"}
    assert set(results.table("verdicts")["outcome"]) == {"similarity"}
    assert not re.search(r"(?i)\b(verbs?|up)\b", words_of_report(results))

    # The scores again, pair by pair, from vectors that are read apart from the study.
    items = results.table("items")
    read = speechprobe.word_vectors(items["text"].tolist(), small_lm)
    places = read.words.reset_index(names="row").set_index(["index", "char_start"])["row"]
    vectors = read.vectors["text"][places[list(enumerate(items["char_start"]))], -1]
    known = (items["role"] == "reference").to_numpy()
    vectors = (vectors - vectors[known].mean(axis=0)) / vectors[known].std(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    scores = results.table("logits").query("control == 'none' and layer == 2").set_index("item")
    for row in np.flatnonzero(~known):
        others = vectors[known & (items["word"] == items["word"][row])]
        among = (others @ others.T)[np.triu_indices(len(others), 1)].mean()
        expected = 100 * ((others @ vectors[row]).mean() - among)
        assert scores["logit"][items["item"][row]] == pytest.approx(expected, abs=0.01)

    # A file of counts gives what the corpus gives; no other table may stand in.
    write_counts(CountSettings(corpus=str(corpus), out="counts.csv", pattern="NOUN and [NOUN]"))
    counted = results.table("phrases")
    assert (
        speechprobe.run(until="analyze", out="run", counts="counts.csv")
        .table("phrases")
        .equals(counted)
    )
    with pytest.raises(InputError, match="packaged counts lack"):
        speechprobe.run(until="analyze", out="run", counts="packaged")
    write_counts(CountSettings(corpus=str(corpus), out="others.csv", pattern="NOUN [and] NOUN"))
    assert "bread [and] butter" in set(read_csv("others.csv")["phrase"])
    with pytest.raises(InputError, match=r"no phrase like 'NOUN and NOUN'"):
        speechprobe.run(until="analyze", out="run", counts="others.csv")
    by_default = speechprobe.run(until="analyze", out="run", forget="counts").table("verdicts")
    assert by_default["reason"].str.contains("too small to tell how frequent").all()


def test_split_particles_from_the_study_file_in_the_docs(corpus, small_lm):
    [(_, study)] = blocks(PAGES["patterns"], "toml")
    Path("study.toml").write_text(study, "utf-8")
    small = {"corpus": corpus, "min_per_phrase": 3, "standalone": "any", "control": "none"}
    by_tokens = speechprobe.run("study.toml", until="probe", model=small_lm, out="a", **small)
    by_words = speechprobe.run(until="align", pattern="VERB PRON [up]", out="b", **small)
    items = by_words.table("items")
    assert items.equals(by_tokens.table("items"))
    assert {"pick", "hold"} < set(items["lemma"])
    assert items.query("role == 'standalone'")["text"].str.contains("walk up").all()
    phrase = by_tokens.table("phrases").set_index("phrase").loc["picked him up"]
    counts = [corpus.read_text().count(words) for words in ("picked him up", "picked him")]
    assert [phrase["phrase_count"], phrase["verb_count"]] == counts


def test_one_phrase_is_compared_with_its_word_elsewhere(corpus, small_lm):
    results = speechprobe.run(corpus=corpus, model=small_lm, pattern="we don't [know]", out="run")
    table, logits = results.table("elsewhere"), results.table("logits")
    means = logits.pivot_table("logit", "layer", "phrase")
    np.testing.assert_allclose(table["difference"], means["we don't know"] - means["[know]"], 1e-4)
    assert (table["low"] < table["difference"]).all()
    assert set(results.table("verdicts")["verdict"]) == {"withheld"}
    assert "No verdict is given" in words_of_report(results)
    assert not re.search(r"(?i)\b(verbs?|up)\b", words_of_report(results))


def test_the_default_is_a_pattern_like_any_other(text_corpus):
    default, named = (
        speechprobe.run(until="align", corpus=text_corpus, min_per_phrase=5, out=out, **more)
        for out, more in (("a", {}), ("b", {"pattern": "VERB  [up]"}))
    )
    for name in ("items", "placebo_items", "dropped"):
        assert default.table(name).equals(named.table(name))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pattern": "VERB [up"}, r'as in "VERB \[up\]"'),
        ({"pattern": "VERB PRON [up]", "target": "out"}, "does not read the target"),
        ({"pattern": "ADJ [NOUN]", "experiment": "subword"}, "one fixed word"),
        ({"language": "de"}, "is English"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(corpus, settings, message):
    with pytest.raises(InputError, match=message):
        speechprobe.run(until="align", corpus=corpus, **settings)
