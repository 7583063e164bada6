"""What does each layer hold? Any label, at words and phones, across models."""
