"""One module for each layout of text corpus."""
