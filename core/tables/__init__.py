"""A file in, a table and notes out."""

from casekin.tables.upload import Upload

__all__ = ["Upload"]
