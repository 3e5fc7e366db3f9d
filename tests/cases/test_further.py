"""Added cases and test files get the checks that the first file got."""

import numpy as np
import pandas as pd
import pytest

from casekin import CasekinError, read_cases
from casekin.evaluation.external import read_test_cases
from casekin.project.adding import plan_addition
from casekin.reading.further import read_further_cases
from tests.cases.typed import file, said, values

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "id": [f"HE{number:03}" for number in range(1, 41)],
        "age": RANDOM.integers(40, 80, 40),
        "crea": RANDOM.uniform(0.6, 1.6, 40).round(2),
        "sex": RANDOM.choice(["f", "m"], 40),
        "days": np.arange(40) * 10 + 100,
        "status": ["dead", "alive"] * 20,
    }
)
TIMED = read_cases(FRAME, time="days", event="status=dead")
CLASSED = read_cases(FRAME.drop(columns="days"), outcome="status")


def added(cases, text, recode=None, ids=None):
    return plan_addition(cases, read_further_cases(cases.schema, file(text), None, recode), ids)


def test_a_correct_follow_up_file_gets_no_warning():
    addition = added(TIMED, "id,days,status\nHE002,900,dead\nHE004,950,alive\nHE001,100,dead\n")
    assert (addition.summary, addition.warnings) == ("0 new, 2 updated, 1 duplicate", ())


@pytest.mark.parametrize(
    ("cases", "text", "message"),
    [
        (TIMED, "id,days,status\nHE002,-5,alive\n", 'row 2, column "days".*negative'),
        (TIMED, "id,days,status\nHE002,900,died\n", '"died" in "status"'),
        (CLASSED, "id,status\nHE002,1\n", '"1" in "status"'),
        (CLASSED, "id,status\nHE002,died\nHE004,alive\n", '"died" in "status"'),
        (CLASSED, "id,age\nhe001,50\n", '"he001" is not a stored case, but "HE001" is'),
        (CLASSED, "id,age\nHE-1,50\n", '"HE-1" is not a stored case, but "HE001" is'),
    ],
)
def test_a_file_that_would_be_misread_is_refused(cases, text, message):
    with pytest.raises(CasekinError, match=message):
        added(cases, text)


@pytest.mark.parametrize(
    ("cases", "text", "warning"),
    [
        (TIMED, "id,days,status\nHE001,100,alive\n", 'taken back for 1 case ("HE001")'),
        (TIMED, "id,days,status\nHE001,200,dead\n", "time of a recorded event changes"),
        (TIMED, "id,days,status\nHE004,20,alive\n", "Follow-up becomes shorter"),
        (TIMED, "id,status\nHE002,dead\n", "no new time"),
        (CLASSED, "id,status\nHE002,dead\n", "outcome is replaced"),
        (CLASSED, "id,status\nHE002,moved\n", "taken as a new label"),
        (CLASSED, "id,age\nN1,50\n", 'lacks "crea", "sex", "status"'),
        (CLASSED, "id,age\nN1,999\n", '"age" is far out in 1 case ("N1"): 999'),
        (CLASSED, "id,crea\nN1,0\n", '"crea" is far out'),
        (CLASSED, "id,sex\nN1,2\n", 'No stored case has "2" in "sex"'),
        (CLASSED, FRAME[:9].assign(crea=FRAME.crea * 88.4).to_csv(index=False), "same unit"),
        (TIMED, FRAME[:9].assign(id="N" + FRAME.id).to_csv(index=False), "count twice"),
    ],
)
def test_what_may_be_a_mistake_is_pointed_out(cases, text, warning):
    assert warning in said(added(cases, text))


def test_unknown_is_no_class():
    addition = added(CLASSED, "id,age,status\nN1,50,Unknown\n")
    assert addition.after.target.classes == ("alive", "dead")
    assert values(addition.after, "status")[-1] is None and "read as blank" in said(addition)


def test_labels_are_recoded_all_at_once_and_only_into_stored_ones():
    cases = read_cases(FRAME.assign(status=[1, 0] * 20), time="days", event="status=1")
    text = "id,age,days,status\nA,50,5,1\nB,50,5,2\nC,50,5,9\nD,50,5,3\n"
    after = added(cases, text, ["1=0", "2=1", "9=", "3=3"]).after
    assert values(after, "status")[40:] == ["0", "1", None, "3"]
    with pytest.raises(CasekinError, match='"2" can\'t stand for "daed"'):
        added(cases, text, {2: "daed"})


def test_ids_written_alike_are_the_same_or_not_as_the_user_says():
    text = "id,age\nhe001,99\n"
    assert added(CLASSED, text, ids="exact").after.ids[-1] == "he001"
    addition = added(CLASSED, text, ids="loose")
    assert (addition.new, list(addition.updates), addition.after.frame.age[0]) == (0, ["age"], 99)


def test_a_test_file_is_recoded_or_refused():
    coded = FRAME.drop(columns="days").assign(status=[1, 0] * 20)
    with pytest.raises(CasekinError, match=r'"0", "1" in "status".*--recode'):
        read_test_cases(CLASSED, coded)
    test = read_test_cases(CLASSED, coded, {0: "alive", 1: "dead"})
    assert np.array_equal(test.target.values, CLASSED.target.values)
    with pytest.raises(CasekinError, match="none of the stored classes"):
        read_test_cases(CLASSED, FRAME.assign(status="ill"))
    with pytest.raises(CasekinError, match="shares no feature"):
        read_test_cases(CLASSED, FRAME[["id", "status"]].assign(sex=1, weight=70))


@pytest.mark.parametrize("seed", range(5))
def test_more_patients_of_the_same_kind_raise_no_warning(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(50, 10, size=(150, 8))).add_prefix("x")
    frame = frame.assign(id=[f"P{n}" for n in range(150)], y=random.choice(["a", "b"], 150))
    assert (
        added(read_cases(frame[:100], outcome="y"), frame[100:].to_csv(index=False)).warnings == ()
    )


def test_a_follow_up_file_may_bring_one_date_of_a_derived_time():
    cases = read_cases(
        file(
            "id,age,start,seen,status\nA,50,2020-01-01,2020-01-11,alive\nB,60,2020-01-01,2020-01-21,dead\n"
        ),
        days={"time": ("start", "seen")},
        time="time",
        event="status=dead",
    )
    addition = added(cases, "id,seen\nA,2020-01-31\n")
    assert (values(addition.after, "time"), addition.warnings) == ([30, 20], ())
    assert values(added(cases, "id,time\nA,45\n").after, "time") == [45, 20]
    with pytest.raises(CasekinError, match='"A" would end before it starts'):
        added(cases, "id,seen\nA,2019-01-31\n")
