"""A patching sweep over every layer, beside nnsight running each layer's pass in full.

Both get the same clean and occluded input, and patch the word and its baseline at each layer. Times
are CPU seconds on one thread.

    python -m benchmarks.patching
"""

import time
from operator import attrgetter

import numpy as np
import torch
import transformers
from nnsight import NNsight

from benchmarks.answers import CTC, PYTHIA, WHISPER, load, passages, queries
from benchmarks.reference import data_parser
from speechprobe.models.answers.edits import Patch
from speechprobe.models.answers.questions import Layers, log_probs
from speechprobe.models.answers.stages import states_of
from speechprobe.models.sources import locate_model

# The library's class, its blocks, and the name of its input.
NETWORKS = {
    WHISPER: ("WhisperForConditionalGeneration", "model.encoder.layers", "input_features"),
    CTC: ("AutoModelForCTC", "wav2vec2.encoder.layers", "input_values"),
    PYTHIA: ("AutoModelForCausalLM", "gpt_neox.layers", "inputs_embeds"),
}


def with_nnsight(name, traced, model, scene, component, layers=None):
    [query], (_, path, given) = scene.queries, NETWORKS[name]
    predicting, blocks = list(scene.predicting(query)), list(attrgetter(path)(traced))
    options = {
        WHISPER: {"decoder_input_ids": torch.tensor([scene.tokens]), "use_cache": False},
        PYTHIA: {"logits_to_keep": torch.tensor(predicting), "use_cache": False},
    }.get(name, {})
    clean, occluded = model.inputs(scene), model.occluded(scene, query)[:1]

    def score(logits):
        if name == CTC:
            [choices] = model.choices_in(scene, logits.log_softmax(dim=-1), [query])
        else:
            choices = (logits[:, predicting] if name == WHISPER else logits).log_softmax(dim=-1)
        return log_probs(choices, scene, query)[0]

    states = []
    with traced.trace(**{given: clean}, **options):
        for block in blocks:
            states.append(states_of(block.output))
        logits = traced.output.logits.save()
    before = score(logits)
    with traced.trace(**{given: occluded}, **options):
        logits = traced.output.logits.save()
    hidden, patched = score(logits), []
    for block, source in list(zip(blocks, states, strict=True))[:layers]:
        for place in map(list, model.site(scene, query, component)):
            with traced.trace(**{given: occluded}, **options):
                states_of(block.output)[:, place] = source[:, place]
                logits = traced.output.logits.save()
            patched.append(score(logits))
    return [before, hidden, *patched]


def with_ours(model, scene, component):
    [rows] = Patch(Layers((component,))).put_to(model, [scene]).values()
    return [rows[0]["clean"], rows[0]["occluded"], *(row["edited"] for row in rows)]


@torch.inference_mode()
def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--clips", type=int, default=3)
    parser.add_argument("--model", action="append", choices=list(NETWORKS))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    spoken = passages(arguments.data, arguments.clips)
    for name in arguments.model or NETWORKS:
        model, component = load(name), "text" if name == PYTHIA else "encoder"
        network = getattr(transformers, NETWORKS[name][0]).from_pretrained(
            locate_model(name).download(), dtype=torch.float32
        )
        traced, seconds, worst = NNsight(network), np.zeros(2), 0.0
        for passage in spoken:
            last = queries(passage)[-1]
            asked = last._replace(edited=queries(passage)[-3].unit) if name == PYTHIA else last
            [scene] = model.scenes(passage, [asked])
            if passage is spoken[0]:  # a first pass pays for setting up
                model.listen(scene)
                with_nnsight(name, traced, model, scene, component, layers=0)
            times = [time.process_time()]
            ours = with_ours(model, scene, component)
            times.append(time.process_time())
            theirs = with_nnsight(name, traced, model, scene, component)
            seconds += np.diff([*times, time.process_time()])
            worst = max(worst, np.abs(np.subtract(ours, theirs)).max())
        print(
            f"{name}: ours {seconds[0]:.1f} s, nnsight {seconds[1]:.1f} s,"
            f" {seconds[1] / seconds[0]:.1f} times as fast; log-probabilities differ by {worst:.1e}"
            " at most"
        )


if __name__ == "__main__":
    main()
