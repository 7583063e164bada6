"""Language models: from character spans to vectors, checkpoints, and training."""
