"""Loads into a project: what one changes, the checks before it is written, and its report."""
