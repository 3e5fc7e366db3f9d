"""The distances, one module per family, and their registry."""
