"""Word and phone times for segments, from an aligner or from the user's files."""
