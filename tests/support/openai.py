"""A checkpoint in OpenAI's format."""

import re

import torch
import transformers

from tests.support.builders import hub_folder

OPENAI_NAMES = {
    r"\.layers\.": ".blocks.",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "final_layer_norm": "mlp_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "embed_tokens": "token_embedding",
    "embed_positions.weight": "positional_embedding",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
}


def save_openai_whisper(path):
    """Whisper-tiny's real weights, as OpenAI saves them."""
    weights = {}
    for name, value in (
        transformers.WhisperModel.from_pretrained(hub_folder("openai/whisper-tiny"))
        .state_dict()
        .items()
    ):
        for pattern, replacement in OPENAI_NAMES.items():
            name = re.sub(pattern, replacement, name)
        weights[name] = value
    sizes = {
        f"n_{part}_{name}": n
        for part in ("audio", "text")
        for name, n in (("state", 384), ("head", 6), ("layer", 4))
    }
    dims = {**sizes, "n_mels": 80, "n_audio_ctx": 1500, "n_text_ctx": 448, "n_vocab": 51865}
    torch.save({"dims": dims, "model_state_dict": weights}, path)
    return path
