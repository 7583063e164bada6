"""Words, sentences, transcript marks, tagging, pronunciations and counts."""
