"""Scores of held-out estimates."""
