"""Probe what speech and language models represent at a word."""

__version__ = "0.1.0"
