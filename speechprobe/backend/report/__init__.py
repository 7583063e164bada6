"""Figures, and the HTML page that presents them."""
