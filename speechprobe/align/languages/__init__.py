"""Any language, by a CTC model's letters alone: no pronunciations, and nothing fitted."""
