"""Settings, and the steps in order: select, align, probe, analyze, report."""
