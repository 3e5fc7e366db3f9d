import pandas as pd
import pytest

import casekin
from casekin.cases.classes import class_happened, feared_class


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
    assert class_happened(cases, feared_class(cases)) == said
