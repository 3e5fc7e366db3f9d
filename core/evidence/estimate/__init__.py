"""The estimate: a regression, corrected by the similar cases."""
