"""Scans and notes as a source: each column of them is encoded as a view."""
