import json

import pytest

from corpora.records import AudioSpan
from tests.support.builders import split_entries


@pytest.fixture
def read(tmp_path):
    def read(row=(), **recording):
        sources = [{"type": "file", "channels": [0, 1], "source": "a.wav"}]
        row = {"id": "s", "start": 0.25, "duration": 0.25, "channel": 1, "text": "up", **dict(row)}
        cut = {"id": "c", "start": 0.5, "supervisions": [row]}
        cut["recording"] = {"id": "r", "sources": sources, **recording}
        (tmp_path / "cuts.jsonl").write_text(json.dumps(cut))
        [entry] = [entry for entries in split_entries(tmp_path) for entry in entries]
        return entry

    return read


def test_published_manifests(shared):
    [segment], _ = split_entries(shared / "formats/lhotse/libri/cuts.json")
    assert (segment.text, segment.speaker) == ("Example of text", "libri-spk1")
    assert segment.audio.end == 10
    [segment], drops = split_entries(shared / "formats/lhotse/supervision.json")
    assert (segment.audio.start, len(drops)) == (0.1, 3)
    segments, drops = split_entries(shared / "formats/lhotse/mini_librispeech/lhotse")
    assert (segments, ["never run" in drop.reason for drop in drops]) == ([], [True] * 38)


def test_a_cut_keeps_its_offset_channel_and_other_fields(read, tmp_path):
    segment = read({"gender": "f", "custom": {"age": 30}})
    assert segment.audio == AudioSpan(str(tmp_path / "a.wav"), 0.75, 1.0, 1)
    assert segment.attributes == {"gender": "f", "age": "30"}
    assert read({"channel": [0, 1]}).audio.channel is None
    assert read({"channel": [1]}).audio.channel == 1
    command = {"type": "command", "channels": [1], "source": "sph2pipe -f wav -p -c 2 a.wav"}
    assert read(sources=[command]).audio == segment.audio


def test_only_resampling_leaves_a_recording_as_its_file(read):
    assert read(transforms=[{"name": "Resample"}]).audio.start == 0.75
    assert "transformed" in read(transforms=[{"name": "Resample"}, {"name": "Speed"}]).reason


def test_a_malformed_record_costs_itself(read):
    assert read({"start": None}).id == "cuts.jsonl:1"
