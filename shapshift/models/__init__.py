"""A reader per model library, scalar outputs, safe loading and training."""
