import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import casekin
from casekin import CasekinError
from casekin.evaluation.divisions import divide, site_columns, time_columns, usual_start
from casekin.evaluation.splits import Scheme
from tests.cohorts import cases_of, clinic_frame


def placed(count=60, seed=0, **options):
    frame = clinic_frame(count, seed=seed, **options)
    rng = np.random.default_rng(seed)
    days = pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, 2000, len(frame)), "D")
    sites = rng.choice(["north", "south", "west", None], len(frame), p=[0.3, 0.3, 0.3, 0.1])
    return frame.assign(site=sites, seen=days.strftime("%Y-%m-%d"), year=days.year)


def splits(cases, cv):
    return divide(cases, Scheme.parse(cv), 0).splits


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 999))
def test_neither_a_site_nor_a_later_day_nor_a_patient_is_on_both_sides(seed):
    cases = cases_of(placed(40, seed, copies=2))
    frame, by_site = cases.frame, splits(cases, "by:site")
    (by_time,) = splits(cases, "after:seen=2018-03-01")
    for split in by_site:
        assert set(frame.site[split.test]) == {split.site}
        assert set(frame.site[split.train]) <= {"north", "south", "west"} - {split.site}
    tested = np.concatenate([split.test for split in by_site])
    assert sorted(tested) == list(np.flatnonzero(frame.site.notna()))
    assert frame.seen[by_time.train].max() < pd.Timestamp("2018-03-01")
    assert frame.seen[by_time.test].min() >= pd.Timestamp("2018-03-01")
    for split in (*by_site, by_time):
        assert not set(frame.patient[split.train]) & set(frame.patient[split.test])


def test_a_year_splits_dates_and_numbers_alike_and_is_itself_tested():
    cases = cases_of(placed())
    ways = "after:seen=2018", "after:SEEN=2018-01", "after:seen=1 Jan 2018", "after:year=2018"
    for way in ways:
        assert set(splits(cases, way)[0].test) == set(np.flatnonzero(cases.frame.year >= 2018))
    assert [column.name for column in time_columns(cases)] == ["seen", "year"]
    assert {"site", "stage"} <= {c.name for c in site_columns(cases)} - {"marker", "seen"}
    start = usual_start(cases, cases.schema.by_name["seen"])
    assert len(splits(cases, f"after:seen={start}")[0].test) == 18


def test_a_site_left_out_gets_the_estimates_that_it_gets_as_a_file():
    frame = placed(150).dropna(subset="site").drop(columns=["seen", "year"])
    options = {"distances": "gower", "baselines": False}
    left_out = casekin.evaluate(cases_of(frame), cv="by:site", **options).predictions()
    west = frame.site == "west"
    as_file = casekin.evaluate(cases_of(frame[~west]), test=frame[west], **options).predictions()
    own = left_out[left_out.fold == "west"]
    assert list(own.id) == list(as_file.id) == list(frame.case_id[west])
    assert list(own["probability:ill"]) == pytest.approx(list(as_file["probability:ill"]), abs=1e-6)


@pytest.mark.parametrize(
    ("cv", "cause"),
    [
        ("by:", "no way to split"),
        ("after:year", "no way to split"),
        ("by:sight", "sight"),
        ("by:outcome", "an outcome"),
        ("by:marker", "measurements"),
        ("after:site=west", "neither dates nor numbers"),
        ("after:seen=soon", "a year or a date"),
        ("after:seen=03/04/2018", "a year or a date"),
        ("after:year=2030", "runs from 2015 to 2020"),
        ("after:year=2015", "before then"),
        ("by:ward", 'without "'),
    ],
)
def test_a_split_that_cannot_be_made_names_the_cause(cv, cause):
    frame = placed()
    with pytest.raises(CasekinError, match=cause):
        casekin.evaluate(cases_of(frame.assign(ward=frame.outcome + " ward")), "gower", cv=cv)
