"""The paper's three OPT models, and a tiny one for a laptop."""

from dataclasses import dataclass

from transformers import OPTConfig

VOCABULARY = 8_192
SPECIAL_TOKENS = ("<s>", "<pad>", "</s>")  # in OPT's order; "</s>" also begins each document
PAD_ID, END_ID = 1, 2
EPOCHS = 20
WARM_UP_SHARE = 0.1


@dataclass(frozen=True)
class Preset:
    hidden: int
    heads: int
    layers: int
    feed_forward: int
    tokens_per_step: int
    learning_rate: float
    context: int = 1_024
    checkpoint_tokens: int = 20_000_000
    tokens: int | None = None  # without it, EPOCHS passes over the corpus
    dropout: float = 0.1

    def config(self) -> OPTConfig:
        """Pre-LayerNorm with no embedding projection, unlike facebook/opt-350m."""
        return OPTConfig(
            vocab_size=VOCABULARY,
            hidden_size=self.hidden,
            word_embed_proj_dim=self.hidden,
            num_attention_heads=self.heads,
            num_hidden_layers=self.layers,
            ffn_dim=self.feed_forward,
            max_position_embeddings=self.context,
            do_layer_norm_before=True,
            dropout=self.dropout,
            pad_token_id=PAD_ID,
            bos_token_id=END_ID,
            eos_token_id=END_ID,
            use_cache=False,
        )


PRESETS = {
    "125m": Preset(768, 12, 12, 3_072, tokens_per_step=819_200, learning_rate=3e-4),
    "350m": Preset(1_024, 16, 24, 4_096, tokens_per_step=409_600, learning_rate=1e-4),
    "1.3b": Preset(2_048, 32, 24, 8_192, tokens_per_step=204_800, learning_rate=1e-4),
    "tiny": Preset(
        *(128, 4, 4, 512),
        tokens_per_step=4_096,
        learning_rate=2e-3,
        context=128,
        checkpoint_tokens=1_000_000,
        tokens=8_000_000,
        dropout=0.0,  # it sees no token twice
    ),
}
