"""The study's findings, figures, tables and methods paragraph."""
