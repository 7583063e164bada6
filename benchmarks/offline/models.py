"""Models with random weights, which cost as much to run as trained ones."""

import json
from collections.abc import Iterable
from pathlib import Path
from string import ascii_uppercase

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

_WHISPER_TOKENS = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
_LETTERS = ["<pad>", "<s>", "</s>", "<unk>", "|", *ascii_uppercase, "'"]


def save_tokenizer(folder: Path, texts: Iterable[str]) -> None:
    """Most of the texts' words become one token, as common words are in a real one."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=8_000,
        special_tokens=_WHISPER_TOKENS,
        initial_alphabet=alphabet,
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)


def save_whisper(folder: Path, texts: Iterable[str], width: int = 768, layers: int = 12) -> Path:
    """By default, of Whisper-small's shape."""
    sizes = {"layers": layers, "attention_heads": max(1, width // 64), "ffn_dim": 4 * width}
    stacks = {f"{part}_{name}": n for part in ("encoder", "decoder") for name, n in sizes.items()}
    torch.manual_seed(0)
    config = transformers.WhisperConfig(d_model=width, **stacks)
    transformers.WhisperModel(config).save_pretrained(folder)
    save_tokenizer(folder, texts)
    return folder


def save_aligner(folder: Path, is_light: bool = False) -> Path:
    """Of wav2vec2-base's shape. A light one has only the width and depth that are needed."""
    light = {"conv_dim": [16] * 7, "intermediate_size": 16, "num_conv_pos_embeddings": 2}
    torch.manual_seed(0)
    config = transformers.Wav2Vec2Config(vocab_size=len(_LETTERS), **(light if is_light else {}))
    transformers.Wav2Vec2ForCTC(config).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    vocabulary = {letter: number for number, letter in enumerate(_LETTERS)}
    (folder / "vocab.json").write_text(json.dumps(vocabulary), "utf-8")
    return folder


def save_language_model(
    folder: Path, texts: Iterable[str], device: str, width: int = 4_096, layers: int = 32
) -> Path:
    """By default, of OLMo 7B's shape, and 15 GB on disk. It is made on `device`, for speed."""
    config = transformers.LlamaConfig(
        vocab_size=100_278,
        hidden_size=width,
        intermediate_size=width * 43 // 16,
        num_hidden_layers=layers,
        num_attention_heads=max(1, width // 128),
    )
    torch.manual_seed(0)
    with torch.device(device):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder)
    save_tokenizer(folder, texts)
    return folder


def save_tagger(folder: Path, verbs: Iterable[str]) -> Path:
    """Untrained networks as large as those of spaCy's small pipelines, and a list of verbs."""
    import spacy

    pipeline = spacy.blank("en")
    pipeline.add_pipe("tagger").add_label("X")
    ruler = pipeline.add_pipe("attribute_ruler")
    pipeline.add_pipe("parser").add_label("dep")
    pipeline.initialize()
    ruler.add([[{"LOWER": {"IN": sorted(verbs)}}]], {"POS": "VERB"})
    pipeline.to_disk(folder)
    return folder
