"""Time and memory of a text study as its test items grow tenfold."""

import json
import random
import tempfile
from pathlib import Path

from benchmarks.measuring import run_cli
from benchmarks.reference import data_parser
from corpora.language.counting.counts import PACKAGED_COUNTS, read_counts

SENTENCES = Path(__file__).parents[1] / "scripts" / "sample_sentences.txt"
FLAGS = [
    *("--min-per-phrase", 5, "--max-per-phrase", 1_000_000),
    *("--experiment", "standalone", "--control", "none"),
]


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--model", default="EleutherAI/pythia-70m")
    parser.add_argument("--items", type=int, default=4_000)
    arguments = parser.parse_args()
    counts = read_counts(PACKAGED_COUNTS).query("phrase_count >= 5")
    phrases = counts["phrase"][counts["phrase"].str.fullmatch(r"[a-z]+ed up")].head(200).tolist()
    prepositions = SENTENCES.read_text("utf-8").splitlines()[-70:]
    costs = {}
    for items in (arguments.items * times for times in (1, 3, 10)):
        rng = random.Random(0)
        texts = prepositions + [
            f"On day {number} they {rng.choice(phrases)} again." for number in range(items)
        ]
        with tempfile.TemporaryDirectory() as scratch:
            corpus, out = Path(scratch, "corpus.jsonl"), Path(scratch, "run")
            corpus.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
            cost = run_cli(
                "probe", "--corpus", corpus, "--model", arguments.model, "--out", out, *FLAGS
            )
            stored = sum(file.stat().st_size for file in (out / "store/vectors").rglob("*.parquet"))
        costs[items] = f"{cost}, with {stored / 1e9:.2f} GB of vectors"
    for items, summary in costs.items():
        print(f"{items:,} sentences: {summary}")


if __name__ == "__main__":
    main()
