import numpy as np
import pandas as pd
import pytest
from scipy import stats

from casekin.cohort.agreement import compare_distances
from casekin.cohort.characteristics import characterise
from casekin.cohort.outcome_table import outcome_table, outcome_test
from casekin.cohort.overview import summarise_groups
from casekin.cohort.space import ignores_outcome, place_cases
from casekin.distances.recipe import Recipe
from casekin.retrieval.matcher import learn
from tests.cohort.planted import grouped
from tests.cohorts import cases_of, clinic_cases


def small_frame():
    return pd.DataFrame(
        {
            "case_id": list("abcdefghij"),
            "age": [70.5, 72.5, 74.5, 76.5, 78.5, 40.5, 42.5, 44.5, 46.5, 48.5],
            "smoker": ["yes"] * 4 + ["no"] * 6,
            "weight": [60.5] * 5 + [60.5, 60.5, np.nan, np.nan, 60.5],
            "outcome": ["ill"] * 3 + ["well", None] + ["ill"] + ["well"] * 4,
        }
    )


def described_of(cases, rows):
    return characterise(place_cases(learn(cases, Recipe("gower"))), np.array(rows))


def test_a_selection_is_described_against_the_rest():
    cases = cases_of(small_frame())
    described = described_of(cases, range(5))
    assert [(t.title, t.here, t.rest, t.strength) for t in described.traits] == [
        ("age", "74.5 (72.5 to 76.5)", "44.5 (42.5 to 46.5)", 1.0),
        ("smoker is yes", "4 of 5 (80%)", "0 of 5 (0%)", 0.8),
        ("weight not recorded", "0 of 5 (0%)", "2 of 5 (40%)", 0.4),
    ]
    assert cases.ids[described.typical] == "c"
    lines = outcome_table(cases, described).lines
    assert lines[0] == ("outcome “ill”", "3 of 4 = 75% (30–95%)", "1 of 5 = 20% (4–62%)")
    assert lines[-1] == ("Outcome not recorded", "1 of 5 (20%)", "0 of 5 (0%)")


def test_a_column_of_zeros_and_ones_is_told_in_shares():
    cases = cases_of(small_frame().assign(smoker=[1] * 4 + [0] * 6))
    trait = described_of(cases, range(5)).traits[1]
    assert (trait.title, trait.here, trait.rest) == ("smoker is 1", "4 of 5 (80%)", "0 of 5 (0%)")


def test_a_patient_counts_once_and_on_one_side_only():
    cases = clinic_cases(20, copies=3)
    described = described_of(cases, range(10))  # three patients whole, and one visit of a fourth
    assert (len(described.here), len(described.rest)) == (4, 16)
    assert set(described.here) <= set(range(10))
    assert len(set(cases.patients[[*described.here, *described.rest]])) == 20


def test_the_lost_to_follow_up_are_not_counted_as_survivors():
    cases = clinic_cases(80, outcome="time")
    table = outcome_table(cases, described_of(cases, range(40)), 60)
    target = cases.target.take(np.arange(40))
    peer = stats.ecdf(stats.CensoredData.right_censored(target.values, ~target.events))
    assert table.risks == {"risk": pytest.approx(peer.cdf.evaluate(60))}
    assert table.headlines[0][0] == "Risk of death by 5 years"


def test_a_competing_status_has_its_own_risk_and_its_own_count():
    status = ["alive", "transplant", "died", "died", "alive"] * 2
    frame = (
        small_frame().drop(columns="outcome").assign(months=[1, 2, 3, 30, 40] * 2, status=status)
    )
    cases = cases_of(frame, "time").with_competing(["transplant"])
    table = outcome_table(cases, described_of(cases, range(5)), 12)
    assert table.risks == pytest.approx({"risk": 1 / 4, "competing_risk": 1 / 4})
    assert [line[:2] for line in table.lines[2:]] == [
        ("At 1 year: Died", "1 of 5"),
        ("At 1 year: Transplant", "1 of 5"),
        ("At 1 year: Alive", "2 of 5"),
        ("At 1 year: Last seen earlier", "1 of 5"),
    ]


def test_of_three_classes_the_commonest_here_names_a_group():
    cases = cases_of(small_frame().assign(outcome=[*"bbbbcaaaaa"]))
    assert outcome_table(cases, described_of(cases, range(5))).headlines[0][0] == "outcome “b”"


def test_a_stage_with_equal_medians_is_told_in_shares():
    cases = cases_of(small_frame().assign(age=[3, 3, 3, 4, 4, 1, 2, 3, 3, 3], weight=60.5))
    traits = {t.brief: (t.title, t.here, t.rest) for t in described_of(cases, range(5)).traits}
    assert traits["higher age"] == ("age is 3 or higher", "5 of 5 (100%)", "3 of 5 (60%)")


def test_a_filter_narrows_the_group_and_the_rest():
    cases = clinic_cases(60)
    grouping, among = grouped(cases, "gower", count=2), (cases.frame["age"] > 60).to_numpy()
    for group in summarise_groups(grouping, among):
        inside = grouping.labels == group.number
        assert set(group.rows) == set(group.described.here) == set(np.flatnonzero(inside & among))
        assert set(group.described.rest) == set(np.flatnonzero(~inside & among))


def test_selecting_everyone_leaves_no_rest():
    cases = clinic_cases(12, outcome="time")
    described = described_of(cases, range(12))
    assert described.traits == ()
    assert outcome_table(cases, described).lines[0][2] == "none recorded"


@pytest.mark.parametrize(
    ("outcome", "name"),
    [("class", "Fisher's exact"), ("number", "Mann–Whitney"), ("time", "log-rank")],
)
def test_outcomes_are_tested_only_between_groups_formed_without_them(outcome, name):
    cases = clinic_cases(40, outcome=outcome)
    for distance, expected in (("gower", name), ("forest", None)):
        grouping = grouped(cases, distance, count=2, trees=20)
        test = outcome_test(
            grouping.space.matcher, characterise(grouping.space, grouping.members(1))
        )
        assert (test and test[0]) == expected


def test_selecting_features_by_the_outcome_rules_the_test_out():
    from_outcome = learn(clinic_cases(40), Recipe("gower", select=2))
    assert not ignores_outcome(from_outcome)


def test_two_distances_share_the_neighbours_that_both_list():
    cases = clinic_cases(50)
    plain, forest = learn(cases, Recipe("gower")), learn(cases, Recipe("forest", trees=30))
    agreement = compare_distances(plain, forest)
    lists = (matcher.search(matcher.stored(agreement.rows), 10) for matcher in (plain, forest))
    expected = [len({*first.ids} & {*second.ids}) for first, second in zip(*lists, strict=True)]
    assert agreement.shared.tolist() == expected
    same = compare_distances(plain, plain)
    assert (same.shared == 10).all()
    assert same.by_chance == pytest.approx(100 / 49)
