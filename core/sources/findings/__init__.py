"""Sets of codes: lists in a cell, numbered columns of codes, and the hierarchies that they have."""
