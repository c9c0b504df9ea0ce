"""The public functions: each runs the layers' steps in order."""
