"""The cohort: columns and their roles, the outcome, and the cases themselves."""
