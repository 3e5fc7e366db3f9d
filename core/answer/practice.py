def adjustment_lists(practice):
    return []


def meaning_in(cases):
    return ""


def practice_notices(practice, unlike):
    return iter(())
