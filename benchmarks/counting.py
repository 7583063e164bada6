"""`count` on the reference corpus, and on ten copies of it."""

import tempfile
from pathlib import Path

from benchmarks.measuring import run_cli
from benchmarks.reference import data_parser
from corpora.language.counting.counts import count_phrases
from corpora.opening import open_corpus


def main() -> None:
    corpus = (data_parser(__doc__).parse_args().data / "text/corpus").resolve()
    words = count_phrases(open_corpus(str(corpus)).entries(), ["up"]).words
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            for copy in range(copies):
                for file in corpus.iterdir():
                    Path(scratch, f"{copy}-{file.name}").symlink_to(file)
            cost = run_cli("count", "--corpus", scratch, "--out", Path(scratch, ".counts.csv"))
        print(f"{copies} x: {cost}, {copies * words / cost.seconds / 1e6:.1f}M words a second")


if __name__ == "__main__":
    main()
