"""What one patient may expect, beside the counted cases and the cohort, by kind of outcome.

A *label* picks a figure: the number of a class, 0 for a numeric outcome, and for a time 0 for the
risk of the event by the horizon or 1 for that of a competing status.
"""
