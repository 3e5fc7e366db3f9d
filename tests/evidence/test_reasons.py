"""Reasons and steps name each measure once, by the patient's state."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import casekin
from casekin.answer.waterfall import waterfall
from casekin.evidence.explain.gaps import gaps_from
from casekin.examples.catalogue import EXAMPLES


@cache
def ward(distance):
    return casekin.fit(EXAMPLES["ward"].load(), distance, trees=20)


def measures(retriever, titles):
    matcher = retriever._matcher
    columns = matcher.cases.schema.by_name
    feature = {columns[name].title: place for place, name in enumerate(matcher.encoding.names)}
    features = [feature[title] for title in titles]
    assert not matcher.charting[features].any()
    return matcher.measures[features].tolist()


@pytest.mark.parametrize("distance", ["blend", "forest"])
def test_a_measure_gives_one_reason_and_charting_habits_give_none(distance):
    retriever = ward(distance)
    assert retriever._matcher.charting.any()
    for case in retriever._matcher.cases.ids[:8]:
        found = retriever.answer(case).reasons()
        named = measures(
            retriever, [r.title for r in found.joining + found.separating + found.ignored]
        )
        assert found.joining and len(named) == len(set(named))


def test_a_measure_takes_one_step_of_the_waterfall_and_the_steps_add_up():
    retriever, seen = ward("blend"), 0
    for case in retriever._matcher.cases.ids[:8]:
        if falls := waterfall(retriever.answer(case)):
            titles = [f.feature for f in falls if f.feature and not f.feature.startswith("missing")]
            named = measures(retriever, titles)
            assert len(named) == len(set(named))
            assert falls[-2].end == pytest.approx(falls[-1].end, abs=0.011)
            seen += len(named)
    assert seen > 5


@pytest.mark.parametrize("seed", range(3))
def test_a_skewed_labs_spread_does_not_hide_a_normal_value_against_a_very_high_one(seed):
    values = np.exp(np.random.default_rng(seed).normal(3, 2.5, 500))
    values[:4] = 1, 1080, 1.2, 200_000
    assert values.std() > 1080
    matcher = casekin.fit(
        casekin.read_cases(pd.DataFrame({"ck": values, "b": range(500)}))
    )._matcher
    feature = np.array([matcher.encoding.position["ck"]])
    high, normal = gaps_from(matcher, matcher.codes[0], matcher.codes[1:3], feature)[:, 0]
    assert high > 2 and normal < 0.2
