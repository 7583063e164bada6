"""What an analysis of layers reads: the labels of units, and every layer with its controls."""
