"""Our text extraction beside a plain transformers loop, and minicons if it is installed."""

import random
import time
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import islice

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.reference import data_parser
from corpora.language.words import fold, occurrences
from corpora.opening import open_corpus
from corpora.records import Drop
from corpora.units.patterns import Pattern
from speechprobe.models.families.language import LanguageModel
from speechprobe.models.protocol import Hardware, Options, Passage, Target, View
from speechprobe.models.sources import locate_model
from speechprobe.recipes.verb_particle.items.rules import SamplingRules
from speechprobe.recipes.verb_particle.items.scanning import scan_corpus
from speechprobe.recipes.verb_particle.items.shortlist import MatchSeeker

_RULES = SamplingRules(Pattern.parse("VERB [up]"), "preposition", 20, 20, 1_000)

SENTENCES, BATCH = 400, 16


def batches(passages: list[Passage]) -> Iterator[list[Passage]]:
    return (passages[first : first + BATCH] for first in range(0, len(passages), BATCH))


@torch.inference_mode()
def plain_loop(model, tokenizer, passages: list[Passage]) -> dict[str, np.ndarray]:
    """Whole sentences in corpus order, with all hidden states from one pass."""
    vectors = {}
    for batch in batches(passages):
        encoded = tokenizer([passage.text for passage in batch], padding=True, return_tensors="pt")
        states = model(**encoded, output_hidden_states=True).hidden_states[1:]
        for row, [target] in enumerate(passage.targets for passage in batch):
            position = encoded.char_to_token(row, target.char_end - 1)
            vectors[target.id] = torch.stack([layer[row, position] for layer in states]).numpy()
    return vectors


def minicons_seconds(folder: str, passages: list[Passage]) -> float:
    from minicons import cwe

    model = cwe.CWE(folder, dtype=torch.float32)
    start = time.perf_counter()
    for batch in batches(passages):
        words = [(p.text, (p.targets[0].char_start, p.targets[0].char_end)) for p in batch]
        model.extract_representation(words, layer="all")
    return time.perf_counter() - start


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--model", default="EleutherAI/pythia-70m")
    arguments = parser.parse_args()
    documents = islice(open_corpus(str(arguments.data / "text/corpus")).entries(), 0, None, 5)
    found = {
        s.text: next(occurrences(fold(s.text), "up"), None)
        for s in scan_corpus(documents, False, MatchSeeker(_RULES)).segments
    }
    passages = [
        Passage(text, (Target(str(i), *use[0]),))
        for i, (text, use) in enumerate(found.items())
        if use
    ]
    # minicons looks the word up with a space before it, and fails on one that follows a quote.
    passages = [p for p in passages if p.text[: p.targets[0].char_start].endswith(" ")]
    passages = random.Random(0).sample(passages, SENTENCES)

    folder = locate_model(arguments.model).download()
    reader = LanguageModel(folder, Options(), Hardware("cpu"))
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
    tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="right")
    tokenizer.pad_token = tokenizer.eos_token

    start = time.perf_counter()
    ours = {id: v for _, id, v in reader.read(passages, [View("text")]) if not isinstance(v, Drop)}
    middle = time.perf_counter()
    plain = plain_loop(model, tokenizer, passages)
    seconds = {"ours": middle - start, "plain loop": time.perf_counter() - middle}
    if find_spec("minicons"):
        seconds["minicons"] = minicons_seconds(str(folder), passages)
    for name, own in seconds.items():
        print(f"{name}: {own:.1f} s, {own / seconds['ours']:.1f} times ours")
    errors = [np.linalg.norm(v - plain[id]) / np.linalg.norm(v) for id, v in ours.items()]
    print(f"{len(ours)} of {SENTENCES} words read; largest relative difference {max(errors):.1e}")


if __name__ == "__main__":
    main()
