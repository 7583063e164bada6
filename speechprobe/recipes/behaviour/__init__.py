"""What a model does with a word: recognition, lenses and interventions."""
