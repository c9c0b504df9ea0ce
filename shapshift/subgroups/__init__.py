"""Proposing and choosing the tree whose splits become the factors."""
