"""The methods paragraph of a study."""
