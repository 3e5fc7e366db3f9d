from collections import defaultdict
from itertools import product

import numpy as np
import pytest

from casekin.cohort.suppression import is_small, withheld


def test_one_small_count_takes_another_with_it():
    assert withheld(np.array([[40, 3, 57]])).tolist() == [True, True, False]
    assert not withheld(np.array([[40, 0, 57]])).any()
    assert withheld(np.array([[40, 30, 57], [90, 80, 2]])).tolist() == [True, False, True]


@pytest.mark.parametrize(("cells", "total"), [(2, 11), (2, 30), (3, 23), (3, 34), (3, 50), (4, 46)])
def test_a_withheld_small_count_could_be_any_small_count(cells, total):
    """To a reader who knows the method and the total, and tries every table."""
    alike = defaultdict(list)
    for start in product(range(total + 1), repeat=cells - 1):
        if (last := total - sum(start)) >= 0:
            counts = np.array([*start, last])
            printed = np.where(withheld(counts[None]), -1, counts)
            assert not is_small(printed).any()
            alike[tuple(printed)].append(counts)
    for tables in alike.values():
        for values in np.transpose(tables):
            assert not is_small(values).any() or set(values) >= set(range(1, 11))
