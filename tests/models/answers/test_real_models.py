"""Whisper-tiny, wav2vec2-base and Pythia-70M, against their own libraries and nnsight."""

from dataclasses import replace
from functools import cache
from operator import attrgetter

import pandas as pd
import pytest
import torch
import transformers

from speechprobe.analyses.behaviour.summaries import with_effects
from speechprobe.models.answers.edits import Apply, Occlude, Patch
from speechprobe.models.answers.questions import Layers, Lens, Transcribe, log_probs
from speechprobe.models.replicas import replicate
from tests.support.answers import CTC, PYTHIA, REAL, TEXT, WHISPER, query, real, scene_of, spoken
from tests.support.builders import hub_folder, sample_segments

pytestmark = pytest.mark.online

KINDS = {
    WHISPER: transformers.WhisperForConditionalGeneration,
    CTC: transformers.AutoModelForCTC,
    PYTHIA: transformers.AutoModelForCausalLM,
}
FIRST = {WHISPER: "encoder", CTC: "encoder", PYTHIA: "text"}


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.inference_mode():
        yield


@cache
def library(name):
    return KINDS[name].from_pretrained(hub_folder(name), dtype=torch.float32).eval()


@cache
def passes(name):
    """The clean and the occluded pass for "picked"; in text, for "phone" with "up" hidden."""
    model, asked = real(name), query(spoken(), *((4, 2) if name == PYTHIA else (1, 1)))
    scene = scene_of(model, spoken(), asked)
    return asked, model.listen(scene), model.listen(scene, model.occluded(scene, asked)[:1])


def library_inputs(name, text):
    """Made with the library's own processors, from the audio and the text through the unit."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(hub_folder(name))
    if name == PYTHIA:
        return tokenizer(text, return_tensors="pt")
    extractor = transformers.AutoFeatureExtractor.from_pretrained(hub_folder(name))
    inputs = dict(extractor(spoken().samples, sampling_rate=16_000, return_tensors="pt"))
    if name == WHISPER:
        prompt = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"
        tokens = tokenizer(f"{prompt} {text}", add_special_tokens=False, return_tensors="pt")
        inputs["decoder_input_ids"] = tokens["input_ids"]
    return inputs


@pytest.mark.parametrize("name", [WHISPER, PYTHIA])
def test_the_last_layers_lens_is_the_models_output(name):
    model, inputs = real(name), library_inputs(name, "She picked up the")
    tokens = inputs["decoder_input_ids" if name == WHISPER else "input_ids"][0]
    following = library(name)(**inputs).logits[0].log_softmax(dim=-1)
    up, the = following[-3, tokens[-2]].item(), following[-2, tokens[-1]].item()
    one = query(spoken(), 2, 2)
    both = replace(one.unit, char_end=17, end=spoken().words[3].end)
    scene = scene_of(model, spoken(), one, one._replace(key="both", unit=both, edited=both))
    found = Lens(Layers(tuple(model.blocks))).put_to(model, [scene])
    for key, expected in ((one.key, up), ("both", up + the)):
        rows = pd.DataFrame(found[key]).groupby("component")
        assert rows["log_prob"].last().tolist() == pytest.approx([expected] * len(rows), abs=2e-3)
        assert (rows["log_prob"].first() < expected - 1).all()
    last = found[one.key][-1]
    assert last["rank"] == 1 + (following[-3] > up).sum()
    assert last["top"] == model.spell([int(following[-3].argmax())]).strip()


def test_the_last_layers_ctc_lens_is_the_models_output():
    model, (asked, clean, _) = real(CTC), passes(CTC)
    frames = library(CTC)(**library_inputs(CTC, "")).logits.log_softmax(dim=-1)
    with model.restarted(clean, "encoder", 11, model.states(clean, "encoder", 11)[None]) as inputs:
        torch.testing.assert_close(model.frames(inputs), frames, atol=5e-3, rtol=0)
    first, last = Lens(Layers(("encoder",), (0, 11))).put_to(model, [clean.scene])[asked.key]
    assert (last["rank"], last["top"]) == (1, "picked")
    assert last["log_prob"] == pytest.approx(log_probs(clean.choices[0], clean.scene, asked)[0])
    assert first["log_prob"] < last["log_prob"] - 1


@pytest.mark.parametrize("name", REAL)
def test_patching_everything_gives_one_and_a_run_with_itself_nothing(name):
    model, (asked, clean, occluded), component = real(name), passes(name), FIRST[name]
    layer = len(model.blocks[component]) - 2
    states = torch.stack([model.states(run, component, layer) for run in (clean, occluded)])
    [patched] = model.go_on(occluded, component, layer, states, [asked])
    before, hidden = (log_probs(r.choices[0], clean.scene, asked)[0] for r in (clean, occluded))
    assert abs(before - hidden) > 0.02
    rows = pd.DataFrame({"baseline": ["everything", "itself"], "clean": before, "occluded": hidden})
    effects = with_effects(rows.assign(edited=log_probs(patched, clean.scene, asked)))["effect"]
    assert effects.tolist() == pytest.approx([1, 0], abs=2e-3)


@pytest.mark.parametrize(
    ("name", "component", "path"),
    [
        (WHISPER, "encoder", "model.encoder.layers"),
        (CTC, "encoder", "wav2vec2.encoder.layers"),
        (PYTHIA, "text", "gpt_neox.layers"),
    ],
)
def test_a_patch_agrees_with_nnsight(name, component, path):
    from nnsight import NNsight

    model, (asked, clean, occluded), layer = real(name), passes(name), 2
    scene, traced = (
        clean.scene,
        NNsight(KINDS[name].from_pretrained(hub_folder(name), dtype=torch.float32)),
    )
    word = list(model.site(scene, asked, component).word)
    given = {WHISPER: "input_features", CTC: "input_values", PYTHIA: "inputs_embeds"}[name]
    text = {"decoder_input_ids": torch.tensor([scene.tokens])} if name == WHISPER else {}
    following = attrgetter(path)(traced)[layer + 1]
    with traced.trace(**{given: clean.inputs.clone()}, **text):
        states = following.input[:, word].save()
    with traced.trace(**{given: occluded.inputs.clone()}, **text):
        following.input[:, word] = states
        logits = traced.output.logits.save()
    if name == CTC:
        [choices] = model.choices_in(scene, logits.log_softmax(dim=-1), [asked])
    else:
        choices = logits.log_softmax(dim=-1)[:, list(scene.predicting(asked))]
    ours = Patch(Layers((component,), (layer,))).about(model, clean, asked)[0]
    assert ours["edited"] == pytest.approx(log_probs(choices, scene, asked)[0], abs=1e-3)
    assert abs(ours["edited"] - ours["occluded"]) > 0.01


@pytest.mark.parametrize("name", REAL)
def test_batched_equals_single(name, monkeypatch):
    model, (asked, clean, _) = real(name), passes(name)
    late = Layers((FIRST[name],), (len(model.blocks[FIRST[name]]) - 2,))
    found = []
    for size in (1, 4):
        monkeypatch.setattr(model, "batch_size", size)
        questions = Occlude(), Apply(late, lambda states: states * 0)
        found.append([row["edited"] for q in questions for row in q.about(model, clean, asked)])
    assert found[0] == pytest.approx(found[1], abs=1e-3)
    assert len({round(value, 5) for value in found[0]}) == 4


@pytest.mark.parametrize("name", REAL)
def test_each_threads_copy_restarts_its_own_network(name):
    (asked, clean, occluded), copy = passes(name), replicate(real(name))
    assert not {id(s.owner) for s in copy.stages} & {id(s.owner) for s in real(name).stages}
    states = copy.states(clean, FIRST[name], -1)[None]
    [choices] = copy.go_on(occluded, FIRST[name], -1, states, [asked])
    torch.testing.assert_close(choices, clean.choices[0], atol=1e-3, rtol=0)


def test_whisper_transcribes_as_its_library_does_whatever_shares_the_batch():
    model, longer = real(WHISPER), spoken(max(sample_segments(), key=len))
    scenes = [scene_of(model, one, query(one, n, n)) for n, one in enumerate((spoken(), longer))]
    [short], [long] = Transcribe().put_to(model, scenes).values()
    assert (short["hypothesis"], short["has_ended"]) == (TEXT, True)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(hub_folder(WHISPER))
    mel = extractor(longer.samples, sampling_rate=16_000, return_tensors="pt")["input_features"]
    tokens = library(WHISPER).generate(mel, language="en", task="transcribe")[0].tolist()
    assert long["hypothesis"] == model.spell([token for token in tokens if token < 50_257]).strip()


def test_a_ctc_model_transcribes():
    asked, clean, _ = passes(CTC)
    [row] = Transcribe().put_to(real(CTC), [clean.scene])[asked.key]
    tokens = library(CTC)(**library_inputs(CTC, "")).logits[0].argmax(dim=-1)
    text = transformers.AutoTokenizer.from_pretrained(hub_folder(CTC)).decode(tokens)
    assert row["hypothesis"] == text.lower()
    assert text.startswith("SHE PICKED UP")


def test_nothing_outlives_a_call_that_fails():
    model, (asked, clean, _) = real(PYTHIA), passes(PYTHIA)
    modules = [stage.owner for stage in model.stages]
    with pytest.raises(RuntimeError):  # inside the network, which gets states of the wrong width
        model.go_on(clean, "text", 1, torch.zeros(1, len(clean.scene.tokens), 3), [asked])
    with pytest.raises(RuntimeError):
        model.listen(clean.scene, clean.inputs[..., :3])
    assert not any("forward" in vars(module) or module._forward_hooks for module in modules)
    torch.testing.assert_close(model.listen(clean.scene).choices[0], clean.choices[0])
