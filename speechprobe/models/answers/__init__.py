"""Models that answer: they score a unit, transcribe, and go on from a layer with edited states."""
