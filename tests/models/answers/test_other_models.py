"""Small networks of other architectures, and OpenAI's Whisper beside transformers'."""

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from corpora.alignment import Timed
from corpora.errors import InputError, UnusableError
from corpora.language.words import word_spans
from corpora.records import Drop
from speechprobe.models.answers.edits import Apply
from speechprobe.models.answers.questions import Layers, Lens, Transcribe
from speechprobe.models.protocol import Passage
from tests.support.answers import CTC, WHISPER, load_answerer, query, real, scene_of, spoken
from tests.support.builders import hub_folder, save_language_model
from tests.support.openai import save_openai_whisper

pytestmark = pytest.mark.online

SIZES = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
WAVES = {"conv_dim": [8] * 7, "intermediate_size": 32, "num_conv_pos_embedding_groups": 2}


def test_openais_whisper_gives_the_same_answers(tmp_path):
    found = []
    for model in (real(WHISPER), load_answerer(save_openai_whisper(tmp_path / "tiny.pt"))):
        scene = scene_of(model, spoken(), query(spoken(), 2, 2))
        questions = Transcribe(), Lens(Layers(("encoder", "decoder"), (2,)))
        rows = (row for one in questions for row in one.put_to(model, [scene])["2 2"])
        found.append(pd.DataFrame(rows))
    pd.testing.assert_frame_equal(*found, atol=5e-3)


@pytest.mark.parametrize(
    "config",
    [
        lambda: transformers.GPT2Config(n_embd=32, n_layer=3, n_head=2, initializer_range=0.2),
        lambda: transformers.OPTConfig(**SIZES, ffn_dim=32, word_embed_proj_dim=16, init_std=0.2),
        lambda: transformers.Gemma2Config(
            **SIZES, intermediate_size=32, num_key_value_heads=1, head_dim=8,
            final_logit_softcapping=0.5, initializer_range=0.2,
        ),
    ],
    ids=["gpt2", "opt with a narrow head", "gemma2 with capped logits"],
)  # fmt: skip
def test_a_language_models_own_head_is_used(tmp_path, config):
    folder = save_language_model(tmp_path / "model", config())
    model, asked = load_answerer(folder), query(spoken(), 4, 2)
    scene, layers = scene_of(model, spoken(), asked), Layers(("text",))
    network = transformers.AutoModelForCausalLM.from_pretrained(folder)
    with torch.inference_mode():
        following = network(torch.tensor([scene.tokens])).logits[0, -2].log_softmax(dim=-1)
    expected = pytest.approx(following[scene.tokens[-1]].item(), abs=1e-4)
    assert Lens(layers).put_to(model, [scene])[asked.key][-1]["log_prob"] == expected
    unchanged = Apply(layers, lambda states: states).put_to(model, [scene])[asked.key]
    assert [row["edited"] for row in unchanged] == [expected] * 6


@pytest.mark.parametrize(
    "config",
    [
        lambda: transformers.WavLMConfig(**SIZES, **WAVES),
        lambda: transformers.HubertConfig(
            **SIZES, **WAVES, do_stable_layer_norm=True, feat_extract_norm="layer"
        ),
        lambda: transformers.Wav2Vec2BertConfig(**SIZES, intermediate_size=32, vocab_size=32),
    ],
    ids=["wavlm", "hubert with a final norm", "wav2vec2-bert"],
)
def test_any_ctc_model_goes_on_from_any_layer_in_batches(tmp_path, config):
    torch.manual_seed(0)
    network = transformers.AutoModelForCTC.from_config(config()).eval()
    for name in ("AutoTokenizer", "AutoFeatureExtractor"):
        getattr(transformers, name).from_pretrained(hub_folder(CTC)).save_pretrained(tmp_path)
    if network.config.model_type == "wav2vec2-bert":
        transformers.SeamlessM4TFeatureExtractor().save_pretrained(tmp_path)
    network.save_pretrained(tmp_path)
    model, asked = load_answerer(tmp_path), query(spoken(), 2, 2)
    model.batch_size, scene = 2, scene_of(model, spoken(), asked)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(tmp_path)
    inputs = extractor(spoken().samples, sampling_rate=16_000, return_tensors="pt")
    with torch.inference_mode():
        ours, theirs = model.frames(model.inputs(scene)), network(**inputs).logits.log_softmax(-1)
    torch.testing.assert_close(ours, theirs[:, : ours.shape[1]], atol=1e-3, rtol=0)
    rows = Apply(Layers(("encoder",)), lambda states: states).put_to(model, [scene])[asked.key]
    assert [row["edited"] for row in rows] == [pytest.approx(rows[0]["clean"], abs=1e-4)] * 6


def test_a_word_in_long_audio_is_scored_in_its_own_window(small_whisper):
    text = " ".join(["one two three four five"] * 12)
    words = [Timed(a, b, n, n + 0.9) for n, (a, b) in enumerate(word_spans(text))]
    passage = Passage(text, (), np.zeros(60 * 16_000, np.float32), tuple(words))
    model, late, far = load_answerer(small_whisper), query(passage, 37, 36), query(passage, 38, 3)
    scene = scene_of(model, passage, late, far)
    assert scene.heard.offset == 20 * 16_000
    assert model.spell(scene.tokens[scene.prompt :]).split() == text.split()[20:39]
    assert model.spell(scene.answer(late)) == " three"
    assert scene.heard.text_after(late.unit) == words[50].char_start
    assert model.positions(scene, late, "encoder") == range(800, 845)
    with pytest.raises(UnusableError, match="outside the 30 s"):
        model.occluded(scene, far)


def test_a_first_word_has_no_context(small_lm):
    [drop] = load_answerer(small_lm).scenes(spoken(), [query(spoken(), 0, 0)])
    assert drop == Drop("0 0", "nothing comes before the unit to predict it from")


@pytest.mark.parametrize("edit", [lambda states: None, lambda states: states.sum()])
def test_an_edit_must_return_states(small_lm, edit):
    model = load_answerer(small_lm)
    scene = scene_of(model, spoken(), query(spoken(), 4, 2))
    with pytest.raises(InputError, match="The edit returned"):
        Apply(Layers(("text",)), edit).put_to(model, [scene])
