"""Several files or sheets as one table."""
