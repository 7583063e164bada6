"""`predict`: human responses from each model's last layer, beside its untrained twins."""
