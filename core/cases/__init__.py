"""The data model: columns and their roles, the outcomes, and the cases themselves."""
