"""Whisper-tiny's vectors the plain way, with one whole pass of transformers for each word."""

from functools import cache

import torch
from transformers import WhisperModel, WhisperProcessor

from tests.support.builders import hub_folder

_PROMPT = [50258, 50259, 50359, 50363]  # start, English, transcribe, no timestamps


@cache
def _loaded():
    folder = hub_folder("openai/whisper-tiny")
    return WhisperModel.from_pretrained(folder).eval(), WhisperProcessor.from_pretrained(folder)


@torch.no_grad()
def plain_whisper(samples, text, word):
    """(layer, dimension) by component. `word` has a `char_end`, a `start` and an `end`."""
    model, processor = _loaded()
    mel = processor(samples, sampling_rate=16_000, return_tensors="pt").input_features
    whole, through = (
        _PROMPT + processor.tokenizer.encode(f" {part}", add_special_tokens=False)
        for part in (text, text[: word.char_end])
    )
    output = model(mel, decoder_input_ids=torch.tensor([whole]), output_hidden_states=True)
    first, stop = (round(time * 1000) // 20 for time in (word.start, word.end))
    return {
        "encoder": torch.cat(output.encoder_hidden_states[1:])[:, first:stop].mean(1).numpy(),
        "decoder": torch.cat(output.decoder_hidden_states[1:])[:, len(through) - 1].numpy(),
    }
