"""One module for each family of model. Its `MODEL` is found without being listed anywhere."""
