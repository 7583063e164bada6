"""The study's side of a run folder: what it notes there, writes there, and migrates."""
