"""One reader for each layout of speech corpus."""
