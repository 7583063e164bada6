"""The Python API. Keyword settings have the names of the flags, with `_` for `-`."""
