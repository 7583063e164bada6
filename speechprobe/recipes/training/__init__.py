"""`train`: from a corpus to a folder of checkpoints."""
