"""Running models, and the shipped weights."""
