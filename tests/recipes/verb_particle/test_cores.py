import pandas as pd
import pytest

import speechprobe
from corpora.parallel import Cores
from tests.support.witness import started_cores

pytestmark = pytest.mark.slow

TABLES = ("probes", "logits", "effects", "smooths", "permutations", "checks", "verdicts")


def test_probes_controls_and_fits_are_the_same_on_one_core_and_on_two(
    text_corpus, small_lm, monkeypatch
):
    def run(cores, **settings):
        monkeypatch.setattr("speechprobe.recipes.verb_particle.study.Cores", lambda: cores)
        study = {"corpus": text_corpus, "model": small_lm, "experiment": "standalone"}
        small = {"min_per_phrase": 5, "control": ["none", "shuffled", "permuted"]}
        return speechprobe.run(until="analyze", **study, **small, **settings)

    one = run(Cores(1), out="one")
    two = run(started_cores(2), out="two")
    assert "shuffled" in set(one.table("probes")["control"])
    for name in TABLES:
        pd.testing.assert_frame_equal(two.table(name), one.table(name), check_exact=True)
