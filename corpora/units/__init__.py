"""Units, the things that a model is read at: their table, and choosing them."""
