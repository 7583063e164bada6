"""Clips of unequal length in one pass of a wav2vec2-like network, each as if it were alone.

The aligner and the model families both run their networks through `padding.Batcher`.
"""
