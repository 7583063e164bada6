"""Studies that compose the core, each with its own settings, findings and figures."""
