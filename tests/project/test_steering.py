from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as some

import casekin
from benchmarks.project import agreement, simulated_triplets
from casekin.distances.comparisons import emphasised
from casekin.distances.recipe import Recipe
from casekin.project.feedback import Feedback, Mark, read_marks
from casekin.project.files import open_file
from casekin.project.staleness import ListChange
from casekin.project.state import State
from casekin.project.steering import propose, steered_recipe, unsteering
from casekin.reading.queries import read_patient
from casekin.retrieval.asking import ask
from casekin.retrieval.matcher import learn
from tests.cohorts import clinic_cases, clinic_frame
from tests.project.make_fixture import answers

HIDDEN = np.array([0, 0, 3.0, 0, 1.0])  # noise and stage, which say nothing about the outcome


def marked(state, marks):
    return replace(state, feedback=state.feedback.marking(tuple(marks)))


@pytest.mark.parametrize(
    ("distance", "options"),
    [
        ("gower", {"outcome": "none", "blanks": 0.1}),
        ("forest", {}),
        ("rca", {}),
        ("forest", {"outcome": "time", "views": True}),
    ],
)
def test_a_hundred_triplets_raise_agreement_on_unseen_ones_by_ten_points(distance, options):
    state = State(clinic_cases(150, **options)).learned(Recipe(distance, trees=60))
    triplets = simulated_triplets(state.matcher, HIDDEN, 400, np.random.default_rng(0))
    proposal = propose(marked(state, triplets[:100]), {})
    steered = proposal.change.state.matcher
    before, after = (agreement(one, triplets[100:]) for one in (state.matcher, steered))
    assert after - before >= 0.10
    assert proposal.agreement.verdict == "better"
    assert proposal.agreement.after == pytest.approx(after, abs=0.1)


def test_random_marks_show_no_held_out_gain():
    """With more features than marks, the marks that were learned from are all met."""
    rng = np.random.default_rng(0)
    cases = casekin.read_cases(pd.DataFrame(rng.random((200, 300))).add_prefix("x"))
    state = State(cases).learned(Recipe("gower"))
    marks = [Mark("closer", *rng.choice(cases.ids, 3, replace=False)) for _ in range(80)]
    proposal = propose(marked(state, marks), {})
    assert agreement(proposal.change.state.matcher, marks) > 0.8
    assert proposal.agreement.after < 0.65
    assert steered_recipe(state.matcher, marks[:2], {}).steering <= 2 / 6 + 1e-9


@pytest.mark.parametrize(("relation", "rank", "way"), [("alike", 9, -1), ("not alike", 1, 1)])
def test_a_pair_moves_its_case_the_way_it_says(relation, rank, way):
    matcher = learn(clinic_cases(120), Recipe("gower"))
    moves = []
    for fields in clinic_frame(10, seed=1).iloc[:, 1:6].to_dict("records"):
        patient = read_patient(matcher.cases.schema, fields)
        case = matcher.search(ask(matcher, patient), 10)[0].ids[rank]
        steered = matcher.adjusted(steered_recipe(matcher, [Mark(relation, patient, case)], {}))
        moves.append(steered.search(ask(steered, patient), 120)[0].ids.index(case) - rank)
    assert set(np.sign(moves)) - {0} == {way}


def test_turning_a_feature_up_in_plain_matching_is_weighted_gower():
    matcher = learn(clinic_cases(30), Recipe("gower"))
    steered = matcher.adjusted(steered_recipe(matcher, [], {"age": 4, "stage": 0.5}))
    codes = matcher.codes / [1, 1, 1, 1, 2]  # stage I to III is ordered, in two steps
    gaps = np.minimum(np.abs(codes[1:] - codes[0]), 1)
    expected = np.average(gaps, axis=1, weights=[4, 1, 1, 1, 0.5])
    assert steered.between(np.array([0]), np.arange(1, 30))[0] == pytest.approx(expected, abs=1e-5)


@given(
    some.lists(
        some.tuples(some.floats(0.5, 1), some.sampled_from([0.25, 1, 4])), min_size=1, max_size=8
    )
)
def test_emphasis_multiplies_each_share_by_its_factor(features):
    relevance, factors = np.array(features).T
    relevance /= relevance.sum()
    shares = emphasised(np.zeros(len(factors)), relevance, factors)
    wanted = relevance * factors / (relevance @ factors)
    assert (1 - shares.sum()) * relevance + shares == pytest.approx(wanted)


def test_steering_that_harms_the_outcome_says_so_before_it_is_kept(learned):
    work = learned(clinic_cases(200))
    before = answers(work.matcher)
    proposal = propose(work.project.state, {"marker": 0.01, "noise": 100})
    assert proposal.outcome.verdict == "worse" and answers(work.matcher) == before
    work.project.commit(proposal.base, proposal.change)
    assert answers(open_file(work.path).state.matcher) == answers(work.matcher) != before
    assert answers(unsteering(work.project.state).state.matcher) == before
    work.undo()
    assert answers(work.matcher) == before


def test_a_later_mark_replaces_an_earlier_one_on_the_same_cases():
    first = (Mark("alike", "a", "b"), Mark("closer", "a", "b", "c"))
    second = (Mark("not alike", "b", "a"), Mark("closer", "a", "c", "b"))
    assert Feedback(kept=first).marking(second).marks == second


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": ["C0001"], "b": ["C0002"]}, "needs the columns"),
        ({"case": ["C0001"], "other": ["C9"], "alike": ["no"]}, 'there is no case "C9"'),
        ({"case": ["C0001"], "other": ["C0002"], "alike": ["maybe"]}, "Write yes or no"),
        ({"case": ["C0001"], "closer": ["C0002"], "farther": ["C0002"]}, "same case twice"),
    ],
)
def test_a_faulty_table_of_marks_names_the_cause(columns, message):
    with pytest.raises(casekin.CasekinError, match=message):
        read_marks(clinic_cases(10), pd.DataFrame(columns))


def test_the_command_imports_pairs_and_triplets(learned, command, tmp_path):
    path = learned().path
    (pairs := tmp_path / "pairs.csv").write_text(
        "Case,Other,Alike\nC0001,C0002,Yes\nC0003,C0004,0\n"
    )
    (triplets := tmp_path / "triplets.csv").write_text("case;closer;farther\nC0005;C0006;C0007\n")
    assert "held-out cases" in command("steer", path, pairs, triplets, "--preview")[1]
    assert open_file(path).state.feedback.marks == ()
    assert command("steer", path, "--feature", "height=2")[0] == 2
    command("steer", path, pairs, triplets, "--feature", "age=2")
    state = open_file(path).state
    assert [mark.relation for mark in state.feedback.kept] == ["alike", "not alike", "closer"]
    assert state.matcher.recipe.feature_weights["age"] > 0


def test_marks_are_listed_and_removed_singly(learned, command):
    work = learned(distance="gower")
    marks = tuple(Mark("alike", "C0001", f"C000{number}") for number in (2, 3, 4))
    work.mark(marks)
    work.unmark(marks[0])
    assert command("steer", work.path, "--list")[1].splitlines() == [
        "1. For C0001: C0003 is alike",
        "2. For C0001: C0004 is alike",
    ]
    assert command("steer", work.path, "--remove", "3")[0] == 2
    for left in (marks[2:], ()):
        assert command("steer", work.path, "--remove", "1")[0] == 0
        assert open_file(work.path).state.feedback.marks == left
    assert open_file(work.path).state.matcher.recipe.steering == 0


def test_the_same_cases_in_another_order_are_not_called_the_same():
    plain = learn(clinic_cases(8), Recipe("gower"))
    steered = plain.adjusted(steered_recipe(plain, [], {"noise": 100}))
    assert "in another order" in str(ListChange.between(plain, steered, "C0001", 7))
    assert "in the same order" in str(ListChange.between(plain, plain, "C0001", 7))
