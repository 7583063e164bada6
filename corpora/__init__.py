"""What was said, written or measured: readers, audio, tagging, sampling and counts."""
