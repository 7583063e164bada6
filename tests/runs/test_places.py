from pathlib import Path

import pytest

from corpora.ledger import Ledger
from corpora.records import Drop
from speechprobe.runs.outputs import Outputs
from speechprobe.runs.places import Move, is_same_setting, without_folders


def test_a_path_follows_its_run_only_where_that_finds_something(tmp_path):
    (tmp_path / "corpus").mkdir()
    written = {"/lab/corpus": ["/lab/model", "/lab/run/textgrids", "owner/name", 3]}
    assert Move(Path("/lab/run"), tmp_path / "run").follow(written) == {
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


def test_a_run_copied_into_another_project_does_not_take_that_ones_inputs(tmp_path):
    for name in ("first/corpus", "first/counts", "second/counts"):
        (tmp_path / name).mkdir(parents=True)
    inputs = [str(tmp_path / "first" / name) for name in ("corpus", "counts")]
    places = tmp_path / "first/run", tmp_path / "second/run"
    assert Move.of(*places, inputs).follow(inputs) == inputs
    (tmp_path / "second/corpus").mkdir()
    assert Move.of(*places, inputs).follow(inputs[1]) == str(tmp_path / "second/counts")


def test_a_hub_name_is_not_a_local_folder_that_is_still_there(tmp_path):
    (tmp_path / "gpt2").mkdir()
    assert not is_same_setting("gpt2", str(tmp_path / "gpt2"))
