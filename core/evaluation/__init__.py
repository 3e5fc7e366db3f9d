"""How a distance does on patients it never saw."""
