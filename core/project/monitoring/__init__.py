"""After go-live: what the history says was estimated, beside the outcomes that came in later.

Nothing of it is stored, so undoing and erasing reach it with the cases and the history.
"""
