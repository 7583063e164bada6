"""Scoring the user's own items with a study's probes."""
