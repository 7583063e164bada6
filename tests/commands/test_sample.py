import pytest

from corpora.errors import InputError
from corpora.sample import CLIPS
from speechprobe.commands.sample import sample
from tests.support.builders import sample_segments, split_entries


def test_the_clips_are_a_corpus_and_overwrite_nothing(tmp_path):
    sample(folder := tmp_path / "recordings")
    segments, drops = split_entries(folder)
    assert (len(segments), drops) == (CLIPS, [])
    assert len({sample_segments()[segment.text].speaker for segment in segments}) == 3

    (folder / "clip01.txt").write_text("mine")
    with pytest.raises(InputError, match="new or empty folder"):
        sample(folder)
    assert (folder / "clip01.txt").read_text() == "mine"
