"""The kit from which recipes build their reports: the page, figures and tables."""
