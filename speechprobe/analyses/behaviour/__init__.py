"""From a model's answers about units to summaries and fits; and erasers of a label."""
