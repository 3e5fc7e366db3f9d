"""Every decision on how a cohort is read: declared once, typed or stored, and written as TOML."""
