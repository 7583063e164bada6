"""From logits and counts to the study's tables of effects."""
