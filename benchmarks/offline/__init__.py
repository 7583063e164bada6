"""Models and corpora that a benchmark makes itself, so that it needs no network."""
