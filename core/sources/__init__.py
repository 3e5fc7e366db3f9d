"""The kinds of data that features come from: timed records, scans and notes."""
