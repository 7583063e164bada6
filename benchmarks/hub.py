"""The bytes that reading a small GigaSpeech costs, on the tests' stand-in for the hub."""

import os
import tempfile
from pathlib import Path

from tests.support import gigaspeech
from tests.support.hub import Traffic, hub

FILES, ROWS = 2, 500
SAMPLES = 4 * 16_000  # about as long as GigaSpeech's average segment
SAMPLED = [42, 310, 320, 777]

if __name__ == "__main__":
    files, traffic = gigaspeech.repository(FILES, ROWS, samples=SAMPLES), Traffic()
    groups = gigaspeech.group_sizes(files)
    with (
        tempfile.TemporaryDirectory() as folder,
        hub({"lab/gigaspeech": {"main": files}}, Path(folder, "hf"), traffic) as environment,
    ):
        os.environ.update(environment)  # the hub's client reads it on import
        from corpora.opening import open_corpus
        from corpora.records import ReadOptions

        corpus = open_corpus("lab/gigaspeech", ReadOptions("xs", spool=Path(folder, "spool")))
        segments = list(corpus.entries())
        share = traffic.size() / sum(groups)
        print(f"Transcripts: {traffic.size():,} of {sum(groups):,} bytes ({share:.2%})")
        traffic.clear()
        corpus.fetch_audio([segments[number] for number in SAMPLED])
        ratio = traffic.size() / sum(groups[group] for group in {n // 100 for n in SAMPLED})
        print(f"{len(SAMPLED)} clips: {traffic.size():,} bytes, {ratio:.3f} times their row groups")
