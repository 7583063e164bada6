"""The decoder's attention to the audio, with its products in the cheaper order.

Whisper projects all 1,500 frames to keys and values in every layer, a tenth of the whole pass. For
a few tokens, it is far less work to project the queries back to the frames' space, attend to the
frames as they are, and project only the result.
"""

from typing import Any

import torch
from torch import nn

from speechprobe.models.precision import Linear, linear


class CrossAttention(nn.Module):
    """Stands in for `original`, whose query, key, value and output projections are `maps`."""

    def __init__(self, original: nn.Module, maps: list[Linear], heads: int) -> None:
        super().__init__()
        self.original, self._maps, self._heads = original, maps, heads

    def forward(
        self, hidden_states: torch.Tensor, key_value_states: torch.Tensor, **options: Any
    ) -> Any:
        (clips, tokens, width), audio = hidden_states.shape, key_value_states
        is_cheaper = self._heads * tokens * (audio.shape[1] + width) < audio.shape[1] * width
        # A GPU's own kernel is faster, and half precision has no digits to spare.
        if not (is_cheaper and audio.is_cpu and audio.dtype == torch.float32):
            return self.original(hidden_states, audio, **options)
        query, key, value, output = self._maps
        queries = query(hidden_states).view(clips, tokens, self._heads, -1)
        # Keys have no bias, and the values' passes through weights that sum to one.
        to_keys, to_values = (map.weight.view(self._heads, -1, width) for map in (key, value))
        probes = torch.einsum("cthd,hdw->cthw", queries * queries.shape[-1] ** -0.5, to_keys)
        heard = [
            linear(linear(asked, clip).softmax(dim=-1), clip.T)
            for asked, clip in zip(probes, audio, strict=True)
        ]
        values = (
            torch.einsum("cthw,hdw->cthd", torch.stack(heard), to_values).flatten(2) + value.bias
        )
        return output(values), None
