import numpy as np
import pandas as pd
import pytest

from casekin import read_cases
from casekin.cases.guard import suspect_columns
from casekin.cases.hints import hints
from tests.cohorts import clinic_frame


def reasons(cases):
    return {suspect.column: suspect.reason for suspect in suspect_columns(cases)}


def test_columns_that_give_the_outcome_away_or_name_people_are_found():
    random = np.random.default_rng(0)
    died = random.random(200) < 0.4
    frame = pd.DataFrame(
        {
            "died": died,
            "marker": died * 1.5 + random.normal(size=200),
            "ward": np.where(died, "mortuary", random.choice(["a", "b"], 200)),
            "score": died * 10 + random.random(200),
            "autopsy": np.where(died & (random.random(200) < 0.5), 1.0, np.nan),
            "Surname": random.choice(["Ash", "Birch"], 200),
            "contact": [f"p{n}@example.org" for n in range(200)],
            "entry": random.permutation(200) + 1000,
        }
    )
    assert reasons(read_cases(frame, outcome="died", id="")) == {
        "ward": "value",
        "score": "value",
        "autopsy": "blank",
        "Surname": "personal",
        "contact": "personal",
        "entry": "id",
    }


def test_the_follow_up_time_in_another_unit_is_found():
    frame = clinic_frame(outcome="time")
    cases = read_cases(
        frame.assign(weeks=frame["months"] * 4.3), time="months", event="status=died"
    )
    assert reasons(cases) == {"weeks": "value"}


def test_among_thousands_of_genes_a_copy_of_the_outcome_is_found_but_a_marker_is_not():
    y = np.arange(60) % 2
    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 1100))).add_prefix("g")
    frame = pd.concat([genes, pd.DataFrame({"y": y, "copy": y, "g": genes["g0"] + 9 * y})], axis=1)
    assert reasons(read_cases(frame, outcome="y")) == {"copy": "value"}


@pytest.mark.parametrize("seed", range(5))
def test_luck_among_many_columns_and_few_cases_raises_no_alarm(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(16, 500))).add_prefix("g").assign(y=[0, 1] * 8)
    assert reasons(read_cases(frame, outcome="y")) == {}


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("heart", {"outcome": "class"}, {}),
        ("heart_four_sites", {"outcome": "class"}, {"num": "value"}),
        ("flchain", {"time": "futime", "event": "death=1"}, {"chapter": "blank"}),
    ],
)
def test_the_guard_on_public_cohorts(shared, name, options, expected):
    assert reasons(read_cases(shared / f"cohorts/{name}.csv", **options)) == expected


def test_likely_codes_are_pointed_out_and_true_values_are_not():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "weight": [999, *random.integers(50, 110, 199)],
            "age": [99, *random.integers(40, 97, 199)],
            "pack years": np.maximum(0, random.integers(-30, 60, 200)),
            "pain": random.integers(1, 5, 200),
            "vessels": np.repeat([0, 1, 2, 3], [100, 50, 30, 20]),
            "admitted": random.integers(44000, 45000, 200),
        }
    )
    found = {hint.note.columns: hint.missing or hint.kind for hint in hints(read_cases(frame))}
    assert found == {("weight",): "999", ("pain",): "category", ("admitted",): "date"}


def test_cholesterol_zero_is_pointed_out_and_left_as_it_is(shared):
    cases = read_cases(shared / "cohorts/heart_four_sites.csv", outcome="class")
    assert (("chol",), "0") in [(hint.note.columns, hint.missing) for hint in hints(cases)]
    assert (cases.frame["chol"] == 0).sum() == 172
