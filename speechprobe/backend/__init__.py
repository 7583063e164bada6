"""Shared by speech and text: the store, probes, controls, statistics and the report."""
