import re

import numpy as np
import pandas as pd
import pytest

from casekin.cohort.duplicates import conflicting
from casekin.cohort.review import review
from casekin.distances.recipe import Recipe
from casekin.distances.registry import default_distance
from casekin.retrieval.matcher import learn
from tests.cohorts import cases_of, clinic_frame


def reviewed(frame, outcome="class", distance="forest", most=None):
    return review(learn(cases_of(frame, outcome), Recipe(distance, trees=60)), most)


@pytest.mark.parametrize("seed", range(3))
def test_flipped_thyroid_labels_rise_to_the_top(shared, seed):
    frame = pd.read_csv(shared / "cohorts" / "thyroid.csv").rename(columns={"class": "outcome"})
    rng = np.random.default_rng(seed)
    flipped = rng.choice(len(frame), round(0.05 * len(frame)), replace=False)
    classes = sorted(set(frame["outcome"]))
    for row in flipped:
        frame.loc[row, "outcome"] = rng.choice([c for c in classes if c != frame["outcome"][row]])
    listed = review(learn(cases_of(frame), Recipe(default_distance("class")))).to_frame()
    assert frame["case_id"][flipped].isin(listed["id"][: len(frame) // 10]).mean() >= 0.7


def test_a_number_far_from_the_neighbours_comes_first():
    frame = clinic_frame(outcome="number")
    frame.loc[5, "outcome"] += 15
    found = reviewed(frame, "number")
    assert found.rows[0] == 5
    assert "but the median of the 20 closest patients" in found.disagreeing[5]


def test_an_early_event_is_unexpected_but_an_early_loss_is_not():
    frame = clinic_frame(outcome="time")
    safest = frame["marker"].nsmallest(2).index
    frame.loc[safest, ["months", "status"]] = [[0.001, "died"], [0.001, "alive"]]
    found = reviewed(frame, "time")
    assert found.disagreeing[safest[0]].startswith("Died at 0")
    assert found.disagreement[found.rows == safest[1]] == 0


def test_a_rare_outcome_is_not_unexpected_where_it_is_commonest():
    frame = clinic_frame(300)[["case_id", "marker"]].sort_values("marker", ignore_index=True)
    frame["outcome"] = "well"
    frame.loc[[0, *range(200, 300, 7)], "outcome"] = "ill"
    found = reviewed(frame, distance="gower")
    assert (found.disagreement[:16] > 0.8).all()
    assert 0 in found.disagreeing
    assert set(found.disagreeing).isdisjoint(range(207, 300))


def test_a_case_with_no_outcome_is_neither_judged_nor_a_witness():
    frame = clinic_frame(60)
    frame.loc[frame["outcome"] == "well", "outcome"] = None
    frame.loc[0, "outcome"] = "well"
    found = reviewed(frame, distance="gower")
    assert found.disagreeing == {
        0: "Recorded as outcome “well”, but 20 of the 20 closest patients are “ill”."
    }
    assert np.isnan(found.disagreement).sum() == frame["outcome"].isna().sum()


@pytest.mark.parametrize("distance", ["gower", "forest", "posterior"])
def test_a_wild_value_and_copies_are_found_under_any_distance(distance):
    frame = clinic_frame()
    frame.loc[3, "age"] = 547
    copies = frame.loc[[10, 11]].assign(case_id=["copy", "near"])
    copies.loc[11, "marker"] += 0.001
    found = reviewed(pd.concat([frame, copies]), distance=distance)
    assert found.outliers[3].startswith("age is 547; all other cases have 30 to 89")
    assert set(found.duplicates) == {10, 11, 120, 121}
    assert found.duplicates[10] == "Same as copy in every column used for matching."
    assert found.duplicates[121] == "Nearly the same as C0011; differs in marker."


def test_an_unusual_combination_of_usual_values_is_the_first_outlier():
    along = np.linspace(0, 1, 80)[:, None] + np.random.default_rng(0).normal(0, 0.02, (80, 4))
    along[40] = [0, 1, 0, 1]
    frame = pd.DataFrame(along, columns=list("abcd")).assign(case_id=[f"C{n}" for n in range(80)])
    found = reviewed(frame, "none", "gower")
    assert found.rows[0] == next(iter(found.outliers)) == 40
    assert not found.disagreeing


def test_nearly_blank_cases_repeat_visits_and_common_patterns_are_no_duplicates():
    assert not reviewed(clinic_frame(60, blanks=0.7), distance="gower").duplicates
    assert not reviewed(clinic_frame(40, copies=2), distance="gower").duplicates
    assert not reviewed(clinic_frame()[["case_id", "smoker", "stage", "outcome"]]).duplicates


def test_the_list_does_not_depend_on_row_order_and_a_sample_is_part_of_it():
    frame = clinic_frame(60, blanks=0.1)
    whole = reviewed(frame).to_frame()
    pd.testing.assert_frame_equal(reviewed(frame[::-1]).to_frame(), whole)
    part = reviewed(frame, most=25).to_frame().merge(whole, on="id")
    assert len(part) == 25
    assert part["disagreement_x"].equals(part["disagreement_y"])


def test_a_copy_with_another_outcome_is_said_to_conflict_and_comes_first():
    frame = clinic_frame()
    frame.loc[11, "outcome"] = "ill"
    copies = frame.loc[[10, 11]].assign(case_id=["copy", "other"])
    copies.loc[11, "outcome"] = "well"
    found = reviewed(pd.concat([frame, copies]), distance="gower").duplicates
    assert list(found) == [11, 121, 10, 120]
    assert found[11].endswith("Their outcomes conflict: “ill” here, “well” there.")
    assert "conflict" not in found[10]


@pytest.mark.parametrize("seed", range(3))
def test_an_outliers_reason_is_a_value_that_its_closest_cases_lack(seed):
    reasons = reviewed(clinic_frame(200, seed=seed, blanks=0.1), distance="gower").outliers
    given = re.findall(r"is (\S+), where [a-z ]+ have (.+?)\.(?: |$)", " ".join(reasons.values()))
    assert given
    for own, theirs in given:
        ends = re.split(" to | or ", theirs)
        assert own not in ends
        assert own.isalpha() or not float(ends[0]) <= float(own) <= float(ends[-1])


def test_a_follow_up_that_stops_sooner_is_no_conflict():
    frame = clinic_frame(4, outcome="time")
    frame[["months", "status"]] = [[5, "alive"], [9, "died"], [9, "alive"], [12, "alive"]]
    cases = cases_of(frame, "time")
    assert [conflicting(cases, 1, other) for other in (0, 2, 3)] == [False, True, True]
