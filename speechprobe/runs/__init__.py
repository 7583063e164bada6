"""The run folder: what it remembers, keeps and shows."""
