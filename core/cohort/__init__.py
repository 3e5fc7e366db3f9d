"""The whole cohort under one distance: graphs, groups and cases to review."""
