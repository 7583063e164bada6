"""Plain functions from activations to tidy tables."""
