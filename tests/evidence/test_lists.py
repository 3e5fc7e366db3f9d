"""The scores of the cases shown, against hand calculations and lists that should fail them."""

import numpy as np
import pandas as pd
import pytest

import casekin
from benchmarks.lists import synthetic
from casekin.cases.outcomes import Target
from casekin.evidence.lists.checking import fault_words
from casekin.evidence.lists.likeness import strongest_features, yardstick
from casekin.evidence.lists.quality import Lists, keys_of, plain_votes, quality_of
from casekin.preparation.encoding import fit_encoding
from tests.cohorts import cases_of, clinic_cases, clinic_frame

KINDS = ("class", "number", "time")


def test_votes_are_what_a_reader_would_count():
    rows, none = np.array([[0, 1, 2, 3], [3, -1, -1, -1], [-1] * 4]), np.zeros(4, bool)
    classes = Target("class", np.array([0.0, 1, 1, 1]), none, ("a", "b"))
    assert plain_votes(classes, rows).tolist() == [[0.25, 0.75], [0, 1], [0.25, 0.75]]
    assert plain_votes(Target("number", np.array([1.0, 2, 3, 6]), none), rows).tolist() == [3, 6, 3]
    # One is lost at 1, so each death takes a third. The events' 95th centile is 3.9.
    times = Target("time", np.array([1.0, 2, 4, 9]), np.array([False, True, True, False]))
    assert plain_votes(times, rows)[:2] == pytest.approx([(1 - 2 / 3.9) / 3, 0])


@pytest.mark.parametrize("seed", range(3))
def test_likeness_is_0_for_the_whole_cohort_and_1_for_the_closest(seed):
    cases = clinic_cases(80, seed=seed, blanks=0.1)
    encoding, codes = fit_encoding(cases)
    everyone = np.tile(np.arange(60), (20, 1))
    some = yardstick(encoding, codes[:60], codes[60:], np.arange(5))
    gains = some._gains(np.arange(20), everyone)
    assert gains.mean(axis=1) == pytest.approx(0, abs=1e-9)
    assert some.of(np.argsort(-gains, axis=1)[:, :5]).mean() == pytest.approx(1)
    assert some.of(np.argsort(gains, axis=1)[:, :5]).mean() < -0.5


def test_likeness_goes_by_rank():
    frame = pd.DataFrame({"lab": [1.0, 2, 3, 1000, 2], "outcome": [*"ababa"]})
    encoding, codes = fit_encoding(casekin.read_cases(frame, outcome="outcome", numeric="lab"))
    # Ranks are a quarter apart: a stranger is 1/4 away on average, and the twin 0.
    ruler = yardstick(encoding, codes[:4], codes[4:], np.arange(1))
    assert [ruler.of(np.array([[row]]))[0] for row in range(4)] == pytest.approx([0, 1, 0, -1])


@pytest.mark.parametrize("kind", KINDS)
def test_the_strongest_features_are_the_true_ones_also_if_they_only_interact(kind):
    cases = synthetic(kind)
    encoding, codes = fit_encoding(cases)
    found = {encoding.names[one] for one in strongest_features(cases, encoding, codes)}
    assert found == {"x0", "x1", "x2", "x3"}


def test_copies_of_a_feature_count_once_and_noise_gives_none():
    frame = clinic_frame(400)
    copies = frame.assign(**{f"copy{n}": frame.marker + frame.noise * n / 20 for n in range(6)})
    shuffled = frame.assign(outcome=np.random.default_rng(0).permutation(frame.outcome))
    found = []
    for cases in map(cases_of, (copies, shuffled)):
        encoding, codes = fit_encoding(cases)
        found.append(
            [encoding.names[one][:4] for one in strongest_features(cases, encoding, codes)]
        )
    assert found[0][0] in ("mark", "copy") and {*found[0][1:]} <= {"age", "smok"}
    assert "age" in found[0] and found[1] == []


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(2))
def test_each_dummy_fails_the_score_that_it_should(kind, seed):
    cases = clinic_cases(500, outcome=kind, seed=seed)
    target, rng, rows = cases.target, np.random.default_rng(seed), np.arange(500)
    marker = cases.frame["marker"].to_numpy()
    apart = np.abs(marker[:, None] - marker) + 1e9 * np.eye(500)
    sick = {
        "class": target.values == 0,
        "number": target.values > 11,
        "time": target.events & (target.values < 24),
    }[kind]

    def quality(distances):
        shown = np.argsort(distances, axis=1)[:, :10]
        lists = Lists(shown, plain_votes(target, shown), keys_of(marker[:, None]))
        return quality_of(lists, target, rows, rows, 24.0 if kind == "time" else None, stored=rows)

    honest, by_lot = quality(apart), quality(rng.random(apart.shape) + np.eye(500))
    assert honest.foretells() and not honest.misleads and honest.variety > 0.85
    assert sum(quality(rng.random(apart.shape) + np.eye(500)).foretells() for _ in range(8)) <= 1
    assert not by_lot.misleads
    assert by_lot.variety == pytest.approx(1, abs=0.03) and by_lot.proportion.balance > 0.85

    two_lists = quality(-np.sign(marker)[:, None] * marker)
    assert two_lists.foretells() and two_lists.repetitive and two_lists.variety < 0.1
    survivors = quality(apart + 100 * sick * (rng.random(500) < 0.95))
    assert survivors.disproportionate and survivors.proportion.balance < 0.55
    assert "out of proportion" in fault_words(survivors, cases)[0]


def test_twins_who_must_get_one_list_do_not_make_it_repetitive():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.choice(["no", "yes"], (600, 4)), columns=[*"abcd"])
    frame["outcome"] = np.where(rng.random(600) < 0.3 + 0.4 * (frame.a == "yes"), "ill", "well")
    near = casekin.fit(casekin.read_cases(frame, outcome="outcome"), "gower").retrieve({"a": "no"})
    assert "not-for-care" not in [notice.code for notice in near.notices]


def test_no_skill_is_said_of_lists_that_tell_nothing_though_the_regression_does():
    frame = clinic_frame(300)
    noise = pd.DataFrame(np.random.default_rng(0).random((300, 30))).add_prefix("idle")
    frame = frame[["case_id", "marker", "outcome"]].join(noise)
    frame.loc[0, "marker"] = 500.0  # plain matching scales by the range, and then cannot see it

    def said(frame):
        answer = casekin.fit(cases_of(frame), "gower").answer("C0005")
        return "".join(notice.text for notice in answer.notices if notice.code == "no-skill")

    assert "most similar cases did not" in said(frame) and "the estimate" not in said(frame)
    assert said(clinic_frame(300)) == ""
