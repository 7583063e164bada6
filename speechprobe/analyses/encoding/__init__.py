"""Predicting human responses from vectors, after Lin and Schuler."""
