"""Finding a data set's files on the hub, and reading those that are not Parquet."""

import gzip
import io
import json
import tarfile
from pathlib import Path

import pytest

from corpora.errors import InputError
from corpora.opening import open_corpus
from corpora.records import ReadOptions
from tests.support import gigaspeech
from tests.support.hub import HANG_UP, parquet

TWO_FOLDERS = b"""---
configs:
- {config_name: default, data_files: [{split: train, path: [a/train.parquet, b/train-*]}]}
---
"""


def texts(name, **options):
    return [entry.text for entry in open_corpus(name, ReadOptions(**options)).entries()]


def json_lines(lines):
    return "".join(json.dumps({"text": line}) + "\n" for line in lines).encode()


def webdataset(numbers):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for number in numbers:
            for suffix, data in (("wav", gigaspeech.clip(number)), ("text", b"Up %d." % number)):
                member = tarfile.TarInfo(f"clip{number}.{suffix}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("lab/gated", {}, "Accept its terms at https://huggingface.co/datasets/lab/gated"),
        ("lab/absent", {}, "neither a path nor a data set"),
        ("lab/a--b", {}, "neither a path nor a data set"),
        ("lab/scripted", {}, "needs its own script, and speechprobe runs none"),
        ("lab/bare", {}, "has no files that can be read"),
        ("lab/gigaspeech", {}, r"--subset.*\['xs', 'xl'\]"),
        ("lab/gigaspeech", {"subset": "xxl"}, r"--subset.*\['xs', 'xl'\]"),
        ("lab/gigaspeech", {"subset": "xs", "split": "dev"}, "--split: train, test"),
    ],
)
def test_a_refusal_is_one_line_and_comes_at_once(traffic, repos, clock, name, options, message):
    repos["lab/gated"] = None
    repos["lab/scripted"] = {"main": {"scripted.py": b"open('ran', 'w')"}}
    repos["lab/bare"] = {"main": {"README.md": b"Soon."}}
    repos["lab/gigaspeech"] = {"main": gigaspeech.repository(files=1, rows=1)}
    with pytest.raises(InputError, match=message) as refusal:
        open_corpus(name, ReadOptions(**options))
    assert "\n" not in str(refusal.value)
    assert clock.now == 0
    assert not Path("ran").exists()


def test_with_no_network_a_new_name_does_not_wait(traffic, clock):
    traffic.fault = lambda _: HANG_UP
    with pytest.raises(InputError, match="Check the spelling and the network"):
        open_corpus("data/typo")
    assert clock.now == 0


@pytest.mark.parametrize("seconds", [1, 20, 180])
@pytest.mark.parametrize("asked", ["README.md", "/tree/"])
def test_an_outage_while_files_are_listed_loses_none(traffic, repos, clock, asked, seconds):
    files = {
        "a/train.parquet": parquet({"text": ["A."]}),
        "b/train-0.parquet": parquet({"text": ["B."]}),
    }
    repos["lab/text"] = {"main": {"README.md": TWO_FOLDERS, **files}}
    has_begun = lambda: any(asked in request.path for request in traffic.requests)  # noqa: E731
    traffic.fault = lambda _: has_begun() and clock.now < seconds and (503, b"", {})
    assert texts("lab/text") == ["A.", "B."]


def test_a_card_that_filters_its_parquet_is_obeyed(traffic, repos):
    config = b"{config_name: default, data_files: '*.parquet', filters: [[n, '>', 1]]}"
    card = b"---\nconfigs: [%s]\n---\n" % config
    table = parquet({"text": ["A.", "B."], "n": [1, 2]})
    repos["lab/text"] = {"main": {"README.md": card, "train.parquet": table}}
    assert texts("lab/text") == ["B."]


def test_without_a_spool_text_leaves_nothing_behind(traffic, repos, tmp_path):
    repos["lab/text"] = {"main": {"train.parquet": parquet({"text": ["Give up.", None]})}}
    assert texts("lab/text") == ["Give up.", ""]
    assert {path.name for path in tmp_path.iterdir()} <= {"hf"}


def test_text_keeps_its_short_columns_and_fetches_no_bulky_one(traffic, repos):
    pages = [gigaspeech.clip(number).hex() for number in range(20)]
    table = parquet({"Story": ["Give up."] * 20, "html": pages, "Year": range(1900, 1920)})
    repos["lab/text"] = {"main": {"train.parquet": table}}
    *_, last = open_corpus("lab/text", ReadOptions(columns={"text": "story"})).entries()
    assert (last.text, last.attributes) == ("Give up.", {"year": "1919"})
    assert traffic.size() < 0.02 * len(table)


def test_speech_can_be_read_as_text(traffic, repos):
    repos["lab/speech"] = {"main": {"train.parquet": gigaspeech.shard([0])}}
    corpus = open_corpus("lab/speech", ReadOptions(columns={"audio": "", "text": "title"}))
    assert (corpus.is_speech, [entry.text for entry in corpus.entries()]) == (False, ["Episode 0"])


def test_json_lines_outlast_an_outage_within_a_file_and_are_kept(traffic, repos, clock, tmp_path):
    long = [f"{number} " + "up " * 20_000 for number in range(400)]  # several reads
    first = gzip.compress(json_lines(["First."]))
    repos["lab/text"] = {"main": {"train-0.jsonl.gz": first, "train-1.jsonl": json_lines(long)}}
    entries = open_corpus("lab/text", ReadOptions(spool=tmp_path / "spool")).entries()
    begun = [next(entries).text for _ in range(3)]
    traffic.fault = lambda _: clock.now < 180 and (503, b"", {})
    assert begun + [entry.text for entry in entries] == ["First.", *long]
    assert clock.now >= 180
    traffic.clear()
    assert texts("lab/text", spool=tmp_path / "spool") == ["First.", *long]
    assert traffic.requests == []


def test_a_broken_file_is_one_line(traffic, repos):
    repos["lab/text"] = {"main": {"a.jsonl": json_lines(["Up."]), "b.jsonl": b'{"text": "Up'}}
    with pytest.raises(InputError, match="Could not read the data set 'lab/text'"):
        texts("lab/text")


@pytest.mark.parametrize("layout", ["archives", "folder"])
def test_audio_in_other_formats_is_fetched_for_the_sample_alone(traffic, repos, tmp_path, layout):
    if layout == "archives":
        files = {"train-0.tar": webdataset(range(6)), "train-1.tar": webdataset(range(6, 12))}
    else:
        files = {f"train/{number:02d}.wav": gigaspeech.clip(number) for number in range(12)}
        rows = "".join(f"{number:02d}.wav,Up {number}.\n" for number in range(12))
        files["train/metadata.csv"] = f"file_name,text\n{rows}".encode()
    repos["lab/speech"] = {"main": files}
    corpus = open_corpus("lab/speech", ReadOptions(spool=tmp_path / "spool"))
    segments = list(corpus.entries())
    assert [segment.text for segment in segments] == [f"Up {number}." for number in range(12)]
    forecast = corpus.download_size([segments[7]])
    traffic.clear()
    corpus.fetch_audio([segments[7]])
    assert Path(segments[7].audio.path).read_bytes() == gigaspeech.clip(7)
    assert traffic.files() <= {"train-1.tar", "train/07.wav", "train/metadata.csv"}
    assert 0 < traffic.size() <= forecast


def test_a_row_on_the_hub_cannot_name_a_file_of_this_machine(traffic, repos, tmp_path):
    (tmp_path / "mine.wav").write_bytes(gigaspeech.clip(0))
    cells = [{"bytes": None, "path": str(tmp_path / "mine.wav")}]
    repos["lab/speech"] = {"main": {"train.parquet": parquet({"audio": cells, "text": ["Up."]})}}
    corpus = open_corpus("lab/speech", ReadOptions(spool=tmp_path / "spool"))
    [segment] = corpus.entries()
    corpus.fetch_audio([segment])
    assert Path(segment.audio.path).read_bytes() == b""
