from pathlib import Path

import pytest

from corpora.ledger import Ledger
from corpora.records import Drop
from speechprobe.runs.outputs import Outputs
from speechprobe.runs.places import is_same_setting, relocated, without_folders


def test_a_path_follows_its_run_only_where_that_finds_something(tmp_path):
    (tmp_path / "corpus").mkdir()
    written = {"/lab/corpus": ["/lab/model", "/lab/run/textgrids", "owner/name", 3]}
    assert relocated(written, Path("/lab/run"), tmp_path / "run") == {
        str(tmp_path / "corpus"): ["/lab/model", str(tmp_path / "run/textgrids"), "owner/name", 3]
    }


@pytest.mark.parametrize(
    ("now", "is_same"),
    [("../data/final", True), ("final", True), ("owner/final", False), ("/new/data/final", False)],
)
def test_only_a_path_that_is_not_here_is_known_by_its_ending(now, is_same):
    assert is_same_setting({"model": [now]}, {"model": ["/lab/data/final"]}) == is_same


@pytest.mark.parametrize(
    ("detail", "shown"),
    [
        ("/home/a b/corpus/x/1.wav lasts 2.00 s", "corpus/x/1.wav lasts 2.00 s"),
        ("/mnt/other disk/1.wav: unreadable", "1.wav: unreadable"),
        ("and/or 3/4", "and/or 3/4"),
    ],
)
def test_a_drop_shows_no_absolute_path(detail, shown):
    ledger = Ledger("read", "segments")
    ledger.drop(Drop("a", "reason", detail))
    assert without_folders([ledger], [Path("/home/a b/corpus")])[0].listed[0].detail == shown


def test_stale_outputs_are_withdrawn_but_not_a_figure_that_the_user_edited(tmp_path):
    (tmp_path / "figures").mkdir()
    files = [tmp_path / name for name in ("effects.csv", "figures/a.pdf", "figures/b.pdf")]
    outputs = Outputs(tmp_path)
    for stage, written in (("tables", files[:1]), ("report", files[1:])):
        for file in written:
            file.write_text("ours")
        outputs.renew(stage, "first")
        outputs.add(stage, written)
    files[2].write_text("edited")
    assert not outputs.renew("tables", "first")
    assert all(file.exists() for file in files)
    assert outputs.renew("tables", "second")
    assert [file.exists() for file in files] == [False, False, True]
