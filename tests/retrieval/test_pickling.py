import pickle

import numpy as np

from casekin.distances.recipe import Recipe
from casekin.retrieval.matcher import learn
from tests.cohorts import clinic_cases


def test_a_used_matcher_survives_pickling_with_read_only_buffers():
    matcher = learn(clinic_cases(40, views=True), Recipe("blend", 10))
    expected = matcher.between(np.arange(40))
    buffers = []
    data = pickle.dumps(matcher, protocol=5, buffer_callback=buffers.append)
    copy = pickle.loads(data, buffers=[bytes(buffer.raw()) for buffer in buffers])
    assert copy.codes.flags.writeable
    np.testing.assert_array_equal(copy.between(np.arange(40)), expected)
