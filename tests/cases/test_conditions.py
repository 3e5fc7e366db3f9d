import operator

import numpy as np
import pandas as pd
import pytest

import casekin
from casekin.cases.conditions import meeting, parse_conditions
from tests.cohorts import cases_of, clinic_frame

FRAME = pd.DataFrame(
    {
        "id": list("abcdef"),
        "age": [69.9, 70, 85, None, 40, 71],
        "crp": ["<5", "5", "12", "7", "3", "6"],
        "sex": ["F", "M", "F", "F", None, "M"],
        "stage": ["I", "II", "III", "IV", "II", "I"],
        "diag": ["250.1", "250.13", "250.01", "V57", "E11", "250.1"],
        "a1c": [">8", ">7", "Norm", ">8", "Norm", "Norm"],
        "bmi>30": ["yes", "no"] * 3,
        "seen": ["2020-01-31 14:00", "2020-02-01 09:00", "2019-12-01 09:00"] * 2,
    }
)


@pytest.fixture(scope="module")
def cases():
    return casekin.read_cases(FRAME, id="id", unit="age=years", ordered="stage=I<II<III<IV")


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ("age>=70", "bcf"),
        ("AGE ≥ 840 months", "bcf"),
        ("age<69,95", "ae"),
        ("age!=70", "acef"),
        ("age=40,85", "ce"),
        ("crp<5", "ae"),
        ("crp>=5", "bcdf"),
        ("sex=f", "acd"),
        ("sex!=F", "bf"),
        ("stage>II", "cd"),
        ("diag=250.1", "af"),
        ("diag=250.1*", "abf"),
        ("diag!=250*,v*", "e"),
        ("a1c=>8", "ad"),
        ("bmi>30=yes", "ace"),
        ("seen<=2020-01-31", "acdf"),
        (["sex=F", "age>70"], "c"),
    ],
)
def test_a_condition_holds_for_these_cases(cases, where, ids):
    assert "".join(cases.ids[meeting(cases, parse_conditions(cases.schema, where))[0]]) == ids


@pytest.mark.parametrize(
    ("where", "says"),
    [
        ("age", "is no condition"),
        ("weight>3", "names no column"),
        ("age>old", "can't be compared"),
        ("age=>70", "can't be compared"),
        ("age>70 kg", "can't be compared"),
        ("age>", "needs a value"),
        ("sex=X", "No case has"),
        ("sex>F", "have no order"),
        ("seen>2020-01", "no one day"),
    ],
)
def test_a_condition_that_cannot_be_meant_is_refused(cases, where, says):
    with pytest.raises(casekin.CasekinError, match=says):
        parse_conditions(cases.schema, where)


def test_conditions_agree_with_three_valued_logic():
    frame, rng = clinic_frame(200, blanks=0.2), np.random.default_rng(0)
    cases = cases_of(frame)
    signs = {"<": operator.lt, "<=": operator.le, ">": operator.gt, "!=": operator.ne}
    for _ in range(30):
        texts, truth = [], pd.Series(True, frame.index, dtype="boolean")
        for name in rng.choice(["age", "marker", "noise"], 2):
            sign, limit = rng.choice(list(signs)), rng.choice(frame[name].dropna())
            texts.append(f"{name}{sign}{limit}")
            truth &= signs[sign](frame[name].astype("Float64"), limit)
        meets, fails = meeting(cases, parse_conditions(cases.schema, texts))
        assert meets.tolist() == truth.fillna(False).tolist()
        assert fails.tolist() == (~truth).fillna(False).tolist()
