"""Speech networks, and where to read them."""
