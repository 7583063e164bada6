"""What reading Parquet from the hub costs, and what it outlasts."""

import shutil
from pathlib import Path

import pytest
from huggingface_hub import constants
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from corpora.errors import InputError
from corpora.hub import parquet as reader
from corpora.hub import remote
from corpora.hub.parquet import ParquetRows
from corpora.opening import open_corpus
from corpora.records import ReadOptions
from tests.support import gigaspeech
from tests.support.hub import HANG_UP, commit_of, parquet

NAME = "lab/gigaspeech"
SAMPLED = [0, 99, 100, 523, 1_199]
UNAVAILABLE = (503, b"", {})


@pytest.fixture(scope="module")
def files():
    return gigaspeech.repository()


@pytest.fixture
def repos(files):
    return {NAME: {"main": files}}


def opened(spool="spool", **options):
    return open_corpus(NAME, ReadOptions(subset="XS", spool=Path(spool).resolve(), **options))


def read_and_check():
    """A run's use of the corpus: every transcript, then the audio of a few."""
    corpus = opened()
    segments = list(corpus.entries())
    assert [segment.id for segment in segments] == [*map(gigaspeech.segment_id, range(1_200))]
    corpus.fetch_audio([segments[number] for number in SAMPLED])
    for number in SAMPLED:
        assert Path(segments[number].audio.path).read_bytes() == gigaspeech.clip(number)
    return segments


def test_transcripts_and_sampled_audio_cost_only_their_own_bytes(traffic, files):
    sizes = gigaspeech.group_sizes(files)
    corpus = opened()
    segments = list(corpus.entries())
    assert traffic.size() <= 0.02 * sum(sizes)

    traffic.clear()
    sampled = [segments[number] for number in SAMPLED]
    forecast = corpus.download_size(sampled)
    assert traffic.requests == []
    corpus.fetch_audio(sampled)
    assert traffic.size() == forecast <= sum(sizes[group] for group in (0, 1, 5, 11))
    assert len(list(Path(sampled[0].audio.path).parent.iterdir())) == len(SAMPLED)
    assert corpus.download_size(sampled) == 0


def test_a_spare_clip_is_kept_only_if_its_row_group_is_fetched_anyway(traffic):
    corpus = opened()
    segments = list(corpus.entries())
    corpus.fetch_audio([segments[150]], spare=[segments[199], segments[200], segments[900]])
    assert [n for n, s in enumerate(segments) if Path(s.audio.path).exists()] == [150, 199]
    assert Path(segments[199].audio.path).read_bytes() == gigaspeech.clip(199)


@pytest.mark.parametrize("fault", [UNAVAILABLE, (429, b"", {}), HANG_UP])
@pytest.mark.parametrize("after_bytes", [0, 20_000, 2_000_000], ids=["card", "text", "audio"])
def test_an_outage_of_three_minutes_changes_nothing(traffic, clock, fault, after_bytes):
    traffic.fault = lambda _: traffic.size() > after_bytes and clock.now < 180 and fault
    read_and_check()
    assert clock.now >= 180
    assert len(traffic.sent) == len(set(traffic.sent))


def test_a_reply_that_is_cut_short_is_fetched_again(traffic):
    replies = [(206, b"half", {"Content-Length": 9}), (206, b"half", {})]
    traffic.fault = lambda request: "Range" in request.headers and replies and replies.pop()
    read_and_check()
    assert not replies


def test_an_expired_address_is_renewed_and_the_token_goes_to_the_hub_alone(traffic):
    def expire(_request):
        traffic.signature = len(traffic.requests) // 15

    traffic.fault = expire
    read_and_check()
    has_token = {("signature" in r.path, "Authorization" in r.headers) for r in traffic.requests}
    assert has_token == {(False, True), (True, False)}


def test_a_long_outage_ends_in_one_line_and_no_finished_file_is_fetched_again(traffic, clock):
    traffic.fault = lambda request: "train-00002" in request.path and UNAVAILABLE
    with pytest.raises(InputError, match=r"no answer for 15 minutes \(status 503\)"):
        list(opened().entries())
    assert clock.now >= 900
    traffic.fault = lambda _: None
    traffic.clear()
    assert len(list(opened().entries())) == 1_200
    assert all("train-00002" in request.path for request in traffic.requests)


def test_part_of_a_large_file_is_enough_and_is_kept(traffic, monkeypatch):
    monkeypatch.setattr(reader, "PIECE_BYTES", 1)
    monkeypatch.setattr(remote, "_REQUEST_BYTES", 500_000)
    assert next(opened().entries()).id == gigaspeech.segment_id(0)
    read_and_check()
    assert len(traffic.sent) == len(set(traffic.sent))


def test_afterwards_it_works_offline_and_says_what_it_lacks(traffic, monkeypatch):
    segments = read_and_check()
    traffic.clear()
    assert read_and_check() == segments
    shutil.copytree("spool", "copy")
    copied = list(opened("copy").entries())
    opened("copy").fetch_audio([copied[0]])
    assert traffic.requests == []
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert read_and_check() == segments
    with pytest.raises(InputError, match="has not been downloaded, and HF_HUB_OFFLINE is set"):
        opened().fetch_audio([segments[700]])


def test_the_offline_switch_of_datasets_is_not_waited_out(traffic, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="HF_DATASETS_OFFLINE is set"):
        opened()


def test_what_is_damaged_on_disk_is_fetched_again(traffic):
    segments = read_and_check()
    clips = Path(segments[0].audio.path).parent
    for file in Path("spool").resolve().rglob("*"):
        if file.is_file() and file.parent != clips and file.suffix != ".checksum":
            file.write_bytes(file.read_bytes()[:-9])
    assert read_and_check() == segments


def test_it_stays_on_the_commit_first_used(traffic, repos, files):
    first = opened()
    repos[NAME] = {"main": gigaspeech.repository(files=1, rows=2), "earlier": files}
    read_and_check()
    assert (opened().revision, opened().fingerprint) == (commit_of(files), first.fingerprint)

    shutil.rmtree("spool")
    assert len(list(opened(revision=first.revision).entries())) == 1_200
    assert len(list(opened().entries())) == 2
    assert opened().fingerprint != first.fingerprint
    del repos[NAME]["earlier"]
    with pytest.raises(InputError, match="no longer has the commit"):
        opened("elsewhere", revision=first.revision)


def test_a_server_that_ignores_ranges_is_refused(traffic):
    traffic.fault = lambda request: "Range" in request.headers and (200, b"x" * 99, {})
    with pytest.raises(InputError, match="sends only whole files"):
        opened()


@pytest.mark.parametrize(
    "content", [b"", b"PAR1", b"<html>Not Parquet</html>", b"\xff" * 8 + b"PAR1"]
)
def test_a_damaged_file_is_named(traffic, repos, content):
    repos["lab/text"] = {"main": {"a.parquet": parquet({"text": ["Up."]}), "b.parquet": content}}
    with pytest.raises(InputError, match=r"Could not read lab/text/b\.parquet as Parquet"):
        list(open_corpus("lab/text").entries())


class InMemory:
    repo, name = "lab/memory", "train.parquet"

    def __init__(self, data):
        self.data, self.size, self.sent = data, len(data), 0

    def read(self, spans):
        self.sent += sum(map(len, spans))
        return [self.data[span.start : span.stop] for span in spans]


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    clips=st.lists(st.none() | st.binary(min_size=1), min_size=1, max_size=60),
    group_rows=st.integers(1, 40),
    piece_bytes=st.sampled_from([1, 500, 10**6]),
    options=st.fixed_dictionaries(
        {
            "use_dictionary": st.booleans(),
            "write_page_index": st.booleans(),
            "data_page_version": st.sampled_from(["1.0", "2.0"]),
            "compression": st.sampled_from(["none", "snappy", "zstd"]),
        }
    ),
    data=st.data(),
)
def test_each_row_gets_its_own_audio_however_the_file_was_written(
    monkeypatch, clips, group_rows, piece_bytes, options, data
):
    monkeypatch.setattr(reader, "PIECE_BYTES", piece_bytes)
    texts = [str(number) for number in range(len(clips))]
    columns = {"audio": [{"bytes": clip, "path": "x.wav"} for clip in clips], "audio_id": texts}
    file = InMemory(parquet(columns, group_rows, **options))
    rows, wanted = ParquetRows([file]), data.draw(st.sets(st.sampled_from(range(len(clips)))))
    assert [t for _, table in rows.texts(["audio_id"]) for t in table[0].to_pylist()] == texts
    file.sent = 0
    forecast = rows.download_size("audio", {0: wanted})
    footer = file.sent
    found = list(rows.clips("audio", {0: wanted}, {}))
    assert found == [(0, row, clips[row] or b"") for row in sorted(wanted)]
    assert file.sent - 2 * footer <= forecast
