from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.impute import KNNImputer

from casekin.preparation.imputation import IMPUTATIONS
from casekin.project.blocks import compressed
from casekin.project.codec import pack, unpack
from tests.trainings import training_of

every_imputer = pytest.mark.parametrize("name", IMPUTATIONS)
from_donors = pytest.mark.parametrize("name", [name for name in IMPUTATIONS if name != "mean"])
NAN = np.nan


def related(count, seed=0):
    """Four numbers and a category that all follow one hidden value, whole and with blanks."""
    rng = np.random.default_rng(seed)
    hidden = rng.random(count)
    whole = np.c_[hidden[:, None] + rng.normal(size=(count, 4)) / 20, np.floor(hidden * 3)]
    gaps = np.where(rng.random(whole.shape) < 0.2, NAN, whole)
    return whole, training_of(gaps, hidden > 0.5, categorical=[4])


def test_mean_and_commonest_category():
    training = training_of([[0, 2], [1, 2], [NAN, 0], [0.2, NAN]], [0] * 4, categorical=[1])
    filled = IMPUTATIONS["mean"].fit(training, 0).fill(np.array([[NAN, NAN]]))
    assert filled[0] == pytest.approx([0.4, 2])


@given(st.integers(0, 10**6))
def test_nearest_donors_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    codes = np.where(rng.random((60, 8)) < 0.15, NAN, rng.random((60, 8)))
    filled = IMPUTATIONS["knn"].fit(training_of(codes[:40], [0] * 40), 0).fill(codes[40:])
    peer = KNNImputer(n_neighbors=7, weights="distance").fit(codes[:40])
    np.testing.assert_allclose(filled, peer.transform(codes[40:]), atol=2e-3)


def test_a_category_goes_by_weighted_vote_and_is_never_averaged():
    training = training_of([[0.1, 4], [0.5, 0], [0.5, 0], [0.5, 0]], [0] * 4, categorical=[1])
    filled = IMPUTATIONS["knn"].fit(training, 0).fill(np.array([[0, NAN], [0.25, NAN]]))
    assert filled[:, 1].tolist() == [4, 0]  # 10 against 6, then 6.7 against 12


def test_multiple_imputation_is_the_mean_of_ten_models():
    codes = np.random.default_rng(0).random((50, 12))
    training, query = training_of(codes, [0] * 50), np.r_[NAN, np.full(11, 0.5)][None]

    def single(donors, query):
        return IMPUTATIONS["knn"].fit(training_of(donors, [0] * 50), 0).fill(query)[0, 0]

    bootstrap, subspace = (IMPUTATIONS[name].fit(training, 0) for name in ("bootstrap", "subspace"))
    by_sample = [single(codes.repeat(counts, axis=0), query) for counts in bootstrap.samples]
    by_subspace = [single(codes, np.where(kept, query, NAN)) for kept in subspace.subspaces]
    assert len(set(by_sample)) == len(by_subspace) == 10
    assert bootstrap.fill(query)[0, 0] == pytest.approx(np.mean(by_sample))
    assert subspace.fill(query)[0, 0] == pytest.approx(np.mean(by_subspace))


@from_donors
def test_donors_beat_the_mean_also_when_only_some_cases_can_donate(name):
    _, training = related(1500)
    whole, new = related(600, seed=1)
    ours, plain = (IMPUTATIONS[n].fit(training, 0) for n in (name, "mean"))
    assert len(ours.donors) == 1000
    errors = [np.abs(imputer.fill(new.codes) - whole).sum(axis=0) for imputer in (ours, plain)]
    assert (errors[0] < 0.6 * errors[1]).all()


@every_imputer
def test_each_row_is_filled_by_itself_and_keeps_its_values(name):
    imputer = IMPUTATIONS[name].fit(related(60)[1], 0)
    codes = np.vstack([related(30, seed=1)[1].codes, np.full(5, NAN)])
    given_codes = codes.copy()
    filled = imputer.fill(codes)
    np.testing.assert_array_equal(codes, given_codes)
    np.testing.assert_array_equal(filled, np.vstack([imputer.fill(row[None]) for row in codes]))
    np.testing.assert_array_equal(filled[~np.isnan(codes)], codes[~np.isnan(codes)])
    assert np.isfinite(filled).all()
    assert set(filled[:, 4]) <= {0, 1, 2}

    packed = pack(imputer)
    opened = unpack(packed.root, lambda digest: compressed(packed.blocks[digest]))
    np.testing.assert_array_equal(opened.fill(codes), filled)


@every_imputer
def test_only_an_imputer_that_says_so_reads_outcomes(name):
    _, training = related(60)
    other = replace(training, target=training.target.take(np.random.default_rng(0).permutation(60)))
    first, second = (IMPUTATIONS[name].fit(t, 0).fill(training.codes) for t in (training, other))
    assert np.array_equal(first, second) != IMPUTATIONS[name].supervised


@every_imputer
@pytest.mark.parametrize("outcome", [1, NAN])
def test_one_training_case_with_empty_features_is_enough(name, outcome):
    training = training_of([[0.5, NAN, NAN]], [outcome], categorical=[2])
    filled = IMPUTATIONS[name].fit(training, 0).fill(np.array([[NAN, 0.3, NAN]]))
    assert filled.tolist() == [[0.5, 0.3, 0]]
