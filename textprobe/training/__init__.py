"""Training the paper's BabyLMs."""
