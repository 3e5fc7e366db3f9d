"""The regression that adjusts counted cases to a patient. docs/estimates.md has the method."""
