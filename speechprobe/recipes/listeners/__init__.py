"""Relating scored items to what people did with them, at every layer."""
