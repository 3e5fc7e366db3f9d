"""Patients over time: timed records and visits, summed up at an index time."""
