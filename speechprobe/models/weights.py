"""Loading a transformers speech model, trained or as its untrained twin."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModel

from corpora.errors import InputError
from speechprobe.models.precision import in_precision, state_type
from speechprobe.models.protocol import Options

_UNUSED_AT_INFERENCE = "masked_spec_embed"


def load_weights(folder: Path, device: str, options: Options, kind: Any = AutoModel) -> Any:
    """`kind` is the transformers class, which decides whether the network has a head."""
    dtype, untrained_seed = options.dtype, options.untrained_seed
    if untrained_seed is None:
        model, report = kind.from_pretrained(
            folder, dtype=state_type(dtype), output_loading_info=True
        )
        if missing := sorted(
            key for key in report["missing_keys"] if _UNUSED_AT_INFERENCE not in key
        ):
            raise InputError(
                f"The model at {folder} lacks weights such as {missing[0]}. Save it again."
            )
    else:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(untrained_seed)
            model = kind.from_config(AutoConfig.from_pretrained(folder), dtype=torch.float32)
    return in_precision(model, dtype, device)
