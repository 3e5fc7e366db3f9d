"""Finding the most similar cases."""
