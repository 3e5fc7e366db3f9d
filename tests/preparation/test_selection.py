import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

from casekin.preparation.selection import information_gains, select_features
from tests.trainings import training_of


@given(st.integers(0, 10**6), st.integers(2, 4))
def test_gains_are_mutual_information_less_chance(seed, classes):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(40) % classes)
    values = rng.permutation(np.arange(40) % 6)
    gains = information_gains(training_of(np.c_[values, values], labels, categorical=[1]))
    best_cut = max(mutual_info_score(labels, values > cut) for cut in range(5))
    assert gains[0] == pytest.approx(best_cut - (classes - 1 + np.log(5)) / 2 / 40)
    assert gains[1] == pytest.approx(mutual_info_score(labels, values) - 5 * (classes - 1) / 2 / 40)


def test_blanks_gain_nothing_and_a_constant_comes_last():
    labels = np.arange(40) % 2
    half = np.where(np.arange(40) < 20, labels, np.nan)
    gains = information_gains(training_of(np.c_[labels, half, 0 * labels, half * np.nan], labels))
    expected = [np.log(2) - 0.5 / 40, np.log(2) / 2 - 0.5 / 40, -np.inf, -np.inf]
    assert gains == pytest.approx(expected)


def test_a_category_with_a_level_for_each_case_does_not_beat_a_real_marker():
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    codes = np.c_[np.arange(200), labels + rng.normal(size=200) / 2]
    assert select_features(training_of(codes, labels, categorical=[0]), 1).tolist() == [1]


@pytest.mark.parametrize("kind", ["class", "number", "time"])
def test_the_telling_features_are_found_among_noise(kind):
    rng = np.random.default_rng(0)
    codes = rng.normal(size=(300, 500))
    risk = codes[:, 7] - codes[:, 400]
    death, lost = rng.exponential(np.exp(-1.5 * risk)), rng.exponential(3, 300)
    outcomes = {"class": 1.0 * (risk > 0), "number": risk, "time": np.minimum(death, lost)}[kind]
    outcomes[:10] = np.nan
    codes[rng.random(codes.shape) < 0.1] = np.nan
    training = training_of(codes, outcomes, kind=kind, events=death < lost)
    assert select_features(training, 2).tolist() == [7, 400]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_number_that_is_mostly_one_value_still_selects(sign):
    codes = np.random.default_rng(0).random((200, 20))
    outcomes = sign * np.where(codes[:, 5] > 0.85, codes[:, 5], 0)
    assert select_features(training_of(codes, outcomes, kind="number"), 1).tolist() == [5]
