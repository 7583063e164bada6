import io
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile

from corpora.io.audio import load_audio
from corpora.opening import open_corpus
from corpora.records import Drop, ReadOptions
from tests.support.builders import cli, flags, read_csv
from tests.support.hub import hub

CARD = b"""---
configs:
- {config_name: xs, data_files: xs/train.parquet}
---
"""
TEXT_FILES = {"train.jsonl": b'{"text": "Give up, or give in."}\n{"text": "Give up."}\n'}


def gigaspeech_parquet():
    """Rows as the hub has them: the audio is cut, while the times are the recording's."""

    def wav(seconds):
        stream = io.BytesIO()
        soundfile.write(stream, np.full(16_000 * seconds, 0.25), 16_000, format="WAV")
        return {"bytes": stream.getvalue(), "path": "x.wav"}

    table = {
        "segment_id": ["POD1_S1", "POD1_S2", "POD2_S1"],
        "speaker": ["N/A"] * 3,
        "text": ["PICK IT UP <PERIOD>", "<MUSIC>", "GIVE UP"],
        "audio": [wav(1), wav(1), wav(2)],
        "begin_time": [900.0, 901.0, 50.0],
        "end_time": [901.0, 902.0, 52.0],
        "audio_id": ["POD1", "POD1", "POD2"],
    }
    stream = io.BytesIO()
    pq.write_table(pa.table(table), stream)
    return stream.getvalue()


def test_local_parquet_is_not_cut_again_and_only_wanted_audio_is_unpacked(tmp_path):
    (tmp_path / "train.parquet").write_bytes(gigaspeech_parquet())
    corpus = open_corpus(str(tmp_path), ReadOptions(spool=tmp_path / ".spool"))
    first, music, last = corpus.entries()
    assert (first.text, first.recording, first.speaker) == ("Pick it up.", "POD1", None)
    assert music == Drop("POD1_S2", "not speech", "<MUSIC>")
    corpus.fetch_audio([last])
    assert len(load_audio(last.audio)) == 32_000
    assert not Path(first.audio.path).exists()


@pytest.mark.slow
def test_a_hub_name_is_streamed_and_a_gated_one_says_how_to_get_access(tmp_path):
    (tmp_path / "times.ctm").write_text("POD2_S1 1 0.5 0.5 give\nPOD2_S1 1 1.0 0.75 up\n")
    repos = {
        "lab/gigaspeech": {"main": {"README.md": CARD, "xs/train.parquet": gigaspeech_parquet()}},
        "lab/text": {"main": TEXT_FILES},
        "lab/gated": None,
    }
    with hub(repos, tmp_path / "hf") as environment:
        study = flags(corpus="lab/gigaspeech", subset="XS", aligner="times.ctm", out="run")
        done = cli("align", *study, env=environment)
        counted = cli("count", "--corpus", "lab/text", "--out", "text.csv", env=environment)
        gated = cli("count", "--corpus", "lab/gated", "--out", "counts.csv", env=environment)
    assert done.returncode == 0, done.stderr
    assert read_csv(tmp_path / "run/words.csv")["end"].tolist() == [1.0, 1.75]
    assert counted.returncode == 0, counted.stderr
    assert read_csv(tmp_path / "text.csv").to_numpy().tolist() == [["give up", 2, 3]]
    assert "Accept its terms at https://huggingface.co/datasets/lab/gated" in gated.stderr
