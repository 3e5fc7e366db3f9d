"""All that is said about one patient. Pages, commands, reports and the history only render it."""
