"""Cohorts to try the product on, with nothing to download."""
