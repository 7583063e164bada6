"""Costly work: where it runs, what it costs, and the store that keeps it."""
