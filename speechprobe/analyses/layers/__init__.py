"""What each layer holds: the pieces of `held_out.probe`, and similarity between layers."""
