"""Networks: finding them, loading them, and reading them at a unit."""
