"""What each layer holds: held-out probes of any label, and similarity between layers."""
