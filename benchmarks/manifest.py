"""Reading, tagging and sampling a generated GigaSpeech.json of the full corpus's size."""

import json
import random
import tempfile
from pathlib import Path

from benchmarks.measuring import run_cli
from benchmarks.reference import data_parser
from corpora.language.sentences import split_sentences
from corpora.language.words import WORD
from corpora.opening import open_corpus

TARGET_SHARE = 0.028
WORDS, SEGMENTS_PER_RECORDING = 13, 210  # as in GigaSpeech


def generate(text_corpus: Path, folder: Path, segments: int) -> None:
    """Stretches of real prose, nearly all different, so that no tagging is saved on repeats."""
    rng = random.Random(0)
    documents = open_corpus(str(text_corpus)).entries()
    words = [
        w
        for d in documents
        if "#" in d.id and d.id.startswith(("100en", "eltec"))
        for s in split_sentences(d.text)
        for w in WORD.findall(s.upper())
    ]
    places = [index for index, word in enumerate(words) if word == "UP"]

    def transcript() -> str:
        if rng.random() < TARGET_SHARE:
            place, before = rng.choice(places), rng.randrange(1, WORDS)
            own = words[place - before : place + 1 + rng.randrange(2 * (WORDS - before))]
        else:
            first = rng.randrange(len(words))
            own = [word for word in words[first : first + WORDS] if word != "UP"]
        return " ".join(own) + " <PERIOD>"

    (folder / "audio.opus").touch()
    with (folder / "GigaSpeech.json").open("w") as stream:
        stream.write('{"dataset": "generated", "audios": [')
        for number in range(segments // SEGMENTS_PER_RECORDING):
            aid = f"POD{number:010d}"
            rows = [
                {
                    "sid": f"{aid}_S{i:07d}",
                    "speaker": "N/A",
                    "begin_time": 5.0 * i,
                    "end_time": 5.0 * i + 4.3,
                }
                | {"text_raw": "", "text_tn": transcript(), "subsets": ["{XL}", "{L}"]}
                for i in range(SEGMENTS_PER_RECORDING)
            ]
            stream.write(
                "," * bool(number)
                + json.dumps({"aid": aid, "path": "audio.opus", "segments": rows})
            )
        stream.write("]}")


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--segments", type=int, default=8_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        generate(arguments.data / "text/corpus", Path(scratch), arguments.segments)
        print(run_cli("run", "--dry-run", "--corpus", scratch, "--out", Path(scratch, "run")))


if __name__ == "__main__":
    main()
