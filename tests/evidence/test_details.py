from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import casekin
from casekin.distances.registry import offered
from casekin.evidence.comparisons import by_view, disagreement, split_by
from casekin.evidence.counterexamples import counterexamples
from casekin.evidence.filters import Rule, allowed_by, parse_rules
from casekin.evidence.question import Measure
from casekin.evidence.reasons import explain
from casekin.evidence.sensitivity import blank_notice, firmness, what_if, worth_measuring
from tests.cohorts import cases_of, clinic_cases, clinic_frame
from tests.evidence.asked import OUTCOMES, PATIENT, learned, nearest, prepared, question, without


def titles(reasons):
    return [reason.title for reason in reasons]


def test_reasons_under_gower_equal_a_hand_calculation():
    frame = pd.DataFrame({"age": [40, 50, 60, 80], "sex": list("FMFM"), "y": list("abab")})
    asked = question(*prepared(casekin.read_cases(frame, outcome="y")), {"age": 60.0, "sex": "F"})
    reasons = explain(asked.matcher, asked.query, 0)
    assert [(str(r), r.effect) for r in reasons.joining] == [("sex: both F", 0.25)]
    assert [(str(r), r.effect) for r in reasons.separating] == [("age: 40 (patient 60)", 0.25)]
    assert reasons.ignored == ()


def test_a_large_difference_that_the_distance_ignores_is_flagged():
    frame = clinic_frame(200)
    frame["outcome"] = np.where(frame["marker"] > 0, "ill", "well")
    matcher, calibration = prepared(cases_of(frame), "forest")
    row = int(frame["noise"].argmin())
    twin = frame.loc[row, list(PATIENT)].to_dict() | {"noise": 2.0}
    query = question(matcher, calibration, twin).query
    assert titles(explain(matcher, query, row).joining)[0] == "marker"
    blind = matcher.adjusted(replace(matcher.recipe, feature_weights={"marker": 1.0}, steering=1.0))
    reasons = explain(blind, query, row)
    assert (titles(reasons.joining), titles(reasons.ignored)) == (["marker"], ["noise"])


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_counterexamples_are_the_closest_with_another_outcome(outcome):
    asked = question(*learned(outcome, "gower"), PATIENT | {"marker": -1.0})
    outlook, target = asked.summary.outlook, asked.cases.target
    if outcome == "class":
        other = target.values != outlook.likeliest
    elif outcome == "number":
        other = (target.values < outlook.expected[0]) | (target.values > outlook.expected[1])
    else:
        other = target.events & (target.values <= outlook.horizon)
    everyone = nearest(asked, 300).rows
    _, found = counterexamples(asked, outlook)
    assert [one.row for one in found] == everyone[other[everyone]][:3].tolist()
    assert all(one.differences for one in found)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_the_blank_that_drives_the_outcome_comes_first_and_is_announced(outcome):
    asked = question(*learned(outcome), {"age": 60.0, "smoker": "no", "stage": "II"})
    outlook = asked.outlooks(asked.votes_for(asked.query))[0]
    measure = Measure.of(outlook)
    blanks = worth_measuring(asked, measure)
    assert titles(blanks) == ["marker", "noise"]
    assert blank_notice(blanks, measure, outlook).startswith("marker is blank, and it matters")


def test_a_blank_that_hardly_matters_is_not_announced():
    asked = question(*learned(), without("noise") | {"marker": 2.0})
    measure = Measure.of(asked.summary.outlook)
    assert blank_notice(worth_measuring(asked, measure), measure, asked.summary.outlook) == ""


def test_what_if_equals_entering_the_changed_patient():
    asked, other = question(*learned()), question(*learned(), PATIENT | {"marker": -1.0})
    changed = what_if(asked, nearest(asked), "marker", -1.0, ())
    assert changed.question.summary.to_json() == other.summary.to_json()
    before, after = set(nearest(asked).rows), set(nearest(other).rows)
    assert (set(changed.entered), set(changed.left)) == (after - before, before - after)
    assert len(changed.entered)


def test_a_rule_follows_the_value_that_a_what_if_changes():
    matcher, calibration = learned()
    rules = [Rule("stage")]
    allowed = allowed_by(matcher, question(matcher, calibration).query, rules)
    asked = question(matcher, calibration, allowed=allowed)
    changed = what_if(asked, nearest(asked), "stage", "III", rules)
    assert set(matcher.cases.frame["stage"].take(changed.near.rows)) == {"III"}


def test_the_closest_case_holds_its_place_more_firmly_than_the_last():
    asked = question(*learned())
    held = firmness(asked, nearest(asked))
    assert held[0] > 0.9 > held[-1] > 0
    plain = question(*learned("class", "gower"))
    assert firmness(plain, nearest(plain)) is None


def test_rules_apply_before_the_top_k_with_their_edges_included():
    matcher, calibration = prepared(clinic_cases(300, blanks=0.1))
    rules = parse_rules(matcher.cases.schema, "stage, age:10")
    allowed = allowed_by(matcher, question(matcher, calibration).query, rules)
    frame = matcher.cases.frame
    assert (allowed == ((frame["stage"] == "II") & frame["age"].between(52, 72))).all()
    asked = question(matcher, calibration, allowed=allowed)
    assert len(nearest(asked)) == 10
    assert allowed[asked.summary.counted.rows].all()
    with pytest.raises(casekin.CasekinError, match='no usable value for "age"'):
        allowed_by(matcher, question(matcher, calibration, without("age")).query, rules)


@pytest.mark.parametrize("text", ["outcome", "agee", "age:x", "age:-1", "age:nan", "stage:1"])
def test_a_rule_that_makes_no_sense_is_refused(text):
    with pytest.raises(casekin.CasekinError, match=text.split(":")[0]):
        parse_rules(learned()[0].cases.schema, text)


def test_a_rule_may_name_a_column_of_a_view():
    rules = parse_rules(clinic_cases(30, views=True).schema, ["clinic:stage", "clinic:age:5"])
    assert rules == (Rule("clinic:stage"), Rule("clinic:age", 5))


def test_views_that_point_apart_are_announced():
    rng = np.random.default_rng(0)
    ill = np.arange(120) % 2
    frame = pd.DataFrame({f"{view}:x": ill + rng.normal(0, 0.2, 120) for view in ("lab", "scan")})
    learnt = prepared(
        casekin.read_cases(frame.assign(y=np.array(["well", "ill"])[ill]), outcome="y")
    )
    notice = disagreement(by_view(question(*learnt, {"lab:x": 1.0, "scan:x": 0.0})))
    assert "lab alone: y = ill" in notice
    assert "scan alone: y = well" in notice
    assert disagreement(by_view(question(*learnt, {"lab:x": 1.0, "scan:x": 1.0}))) == ""
    assert [view.name for view in by_view(question(*learnt, {"lab:x": 1.0}))] == ["lab"]


@pytest.mark.parametrize("name", ["arm", "dose", "ward"])
def test_a_split_keeps_every_counted_case(name):
    frame = clinic_frame(200)
    frame["arm"] = np.resize(np.array(["drug", "placebo", None], dtype=object), 200)
    frame["dose"] = np.resize([1.5, 2, 3, 4, 5, 6, 7, 8, np.nan], 200)
    frame["ward"] = np.resize(list("ABCDEFGHIJ"), 200)
    cases = casekin.read_cases(frame, id="case_id", outcome="outcome", ignore="arm,dose,ward")
    asked = question(*prepared(cases))
    groups, counted = split_by(asked, name), frame.iloc[asked.summary.counted.rows]
    assert sum(group.size for group in groups) == len(counted)
    if name == "arm":
        assert [group.name for group in groups] == ["drug", "placebo", "Not recorded"]
        ill = counted["outcome"][counted["arm"] == "drug"] == "ill"
        assert groups[0].outlook.probabilities[0] == pytest.approx(ill.mean())


@pytest.mark.parametrize("distance", [distance.name for distance in offered("class")])
def test_every_distance_gives_all_the_evidence(distance):
    matcher, calibration = prepared(cases_of(clinic_frame(40)), distance, trees=20, pairs=300)
    asked = question(matcher, calibration, without("stage"))
    outlook, near = asked.summary.outlook, nearest(asked, 5)
    assert outlook.probabilities.sum() == pytest.approx(1)
    assert explain(matcher, asked.query, near.rows[0]).shared == 4
    assert titles(worth_measuring(asked, Measure.of(outlook))) == ["stage"]
    assert (firmness(asked, near) is not None) == matcher.distance.resamples
