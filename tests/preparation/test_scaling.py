import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import casekin
from casekin.preparation.components import fit_components
from casekin.preparation.scaling import fit_scaling
from tests.trainings import training_of


def scaled(values, asked=None):
    scaling = fit_scaling(training_of(values, [0] * len(values)), 0)
    return scaling.apply(np.array(values if asked is None else asked, float)[:, None])[:, 0]


@pytest.mark.parametrize("ones", [1, 2, 50, 99])
def test_two_values_are_a_whole_range_apart_however_rare_one_is(ones):
    assert scaled([1] * ones + [0] * (100 - ones), [0, 1]).tolist() == [0, 1]


def test_evenly_spread_values_keep_their_range_scaling():
    values = np.linspace(0, 1, 33)
    assert scaled(values) == pytest.approx(values, abs=1e-6)


@pytest.mark.parametrize("wild", [4800, -4800, 1e12])
def test_one_wild_value_leaves_the_others_where_they_were(wild):
    values = np.random.default_rng(0).uniform(2, 14, 100)
    assert scaled([*values, wild], values) == pytest.approx(scaled(values), abs=0.03)


def test_the_middle_half_of_a_skewed_lab_keeps_a_fair_part_of_the_scale():
    values = np.random.default_rng(0).lognormal(0, 2, 1000)
    quartiles = np.quantile(values, [0.25, 0.75])
    assert np.ptp(quartiles) / np.ptp(values) < 0.02
    assert np.ptp(scaled(values, quartiles)) > 0.3


numbers = st.lists(st.integers(-1000, 1000), min_size=1, max_size=40)


@given(numbers, numbers)
def test_order_is_kept_inside_and_beyond_the_range(values, asked):
    assert (np.diff(scaled(values, np.unique(asked))) > 0).all()


def test_guesses_beat_the_mean_and_err_no_more_than_they_say():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(2000, 1))
    whole = np.c_[hidden + rng.normal(size=(2000, 5)) / 2, rng.normal(size=2000), hidden > 0]
    blank = rng.random(whole.shape) < 0.15
    codes = np.where(blank, np.nan, whole).astype(np.float32)
    components = fit_components(training_of(codes[:1000], [0] * 1000, categorical=[6]), 0)
    guesses, doubts = components.expected(codes[1000:])
    errors, blank = np.abs(guesses - whole[1000:]), blank[1000:]
    assert errors[~blank].max() < 1e-6 and not doubts[~blank].any()
    erred, said = (np.average(part, axis=0, weights=blank) for part in (errors, doubts))
    assert erred[:5].max() < 0.65 * np.abs(whole[:, :5]).mean() and erred[6] < 0.2
    assert (0.9 * erred[:6] < said[:6]).all() and (said[:6] < 1.4 * erred[:6]).all()
    assert said[6] == pytest.approx(erred[6], abs=0.12)


def test_a_zero_above_negative_values_is_read_back_as_zero():
    for low in (-2.6, -1.1, -0.9, -0.5, -0.1):
        frame = pd.DataFrame({"depression": [low, 0, 6.2], "age": [50, 61, 72]})
        encoding = casekin.fit(casekin.read_cases(frame), "gower")._matcher.encoding
        place = encoding.position["depression"]
        assert encoding.decode(place, encoding.encode(frame)[1, place]) == 0
