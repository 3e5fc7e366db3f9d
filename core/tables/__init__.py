"""A file in, a table and notes out."""
