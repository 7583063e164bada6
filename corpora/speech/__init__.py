"""One module for each layout of speech corpus."""
