import pandas as pd
import pytest

import casekin
from casekin.cases.classes import class_happened, followed_class


@pytest.mark.parametrize(
    ("column", "classes", "said"),
    [
        ("diagnosis", ("benign", "malignant"), "had diagnosis “malignant”"),
        ("outcome", ("ill", "well"), "had outcome “ill”"),
        ("outcome", ("died", "discharged"), "died"),
        ("Death", ("No", "Yes"), "died"),
        ("death", ("0", "1"), "had “1” for death"),
        ("readmitted", ("no", "yes"), "had “yes” for readmitted"),
        ("relapse", ("no relapse", "relapse"), "were recorded as “relapse”"),
    ],
)
def test_the_bad_news_is_followed_and_reads_as_a_sentence(column, classes, said):
    frame = pd.DataFrame({"age": range(40, 80), column: list(classes) * 20})
    cases = casekin.read_cases(frame, outcome=column)
    assert class_happened(cases, followed_class(cases)) == said


@pytest.mark.parametrize(
    ("column", "worse", "better"),
    [
        ("outcome", "relapse", "stable"),
        ("disposition", "expired", "home"),
        ("class", "DIE", "LIVE"),
        ("class", "ckd", "notckd"),
        ("class", "recurrence-events", "no-recurrence-events"),
        ("status", "Recurred", "Disease free"),
        ("group", "non-responder", "responder"),
        ("class", "present", "absent"),
        ("survived", "no", "yes"),
        ("survived", "0", "1"),
        ("relapse_free", "no", "yes"),
        ("death", "1", "0"),
        ("readmitted", "<30", "NO"),
        ("outcome", "intubated", "well"),
    ],
)
@pytest.mark.parametrize("share", [0.2, 0.8])
def test_the_worse_news_is_followed_however_common_it_is(column, worse, better, share):
    labels = [worse if row < 40 * share else better for row in range(40)]
    cases = casekin.read_cases(pd.DataFrame({"age": range(40, 80), column: labels}), outcome=column)
    assert cases.target.classes[followed_class(cases)] == worse


@pytest.mark.parametrize("classes", [("ALL", "AML"), ("AML", "ALL"), ("1", "2"), ("2", "1")])
def test_of_two_names_that_say_nothing_the_rarer_is_followed(classes):
    frame = pd.DataFrame({"age": range(40, 80), "kind": [classes[0]] * 10 + [classes[1]] * 30})
    cases = casekin.read_cases(frame, outcome="kind")
    assert cases.target.classes[followed_class(cases)] == classes[0]
