import numpy as np
import pytest

from casekin.sources.notes.pooling import dense, pooling

TOKENS = np.array([[1.0, 8], [5, 0], [3, 4], [3, 0]])


@pytest.mark.parametrize(
    ("settings", "vector"),
    [
        ({}, [3, 3]),
        ({"pooling_mode": "cls"}, [1, 8]),
        ({"pooling_mode": "max", "pooling_mode_mean_tokens": True}, [5, 8]),
        ({"pooling_mode": "weightedmean"}, [3.2, 2]),
        ({"pooling_mode": ["lasttoken", "mean_sqrt_len_tokens"]}, [3, 0, 6, 6]),
        ({"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True}, [5, 8, 3, 3]),
        ({"pooling_mode_lasttoken": True, "pooling_mode_mean_tokens": False}, [3, 0]),
    ],
)
def test_tokens_are_pooled_as_the_model_declares(settings, vector):
    assert pooling(settings)(TOKENS) == pytest.approx(vector)


def test_a_dense_layer_is_applied():
    weights = {"linear.weight": np.array([[1.0, -1]]), "linear.bias": np.array([0.5])}
    layer = dense({"activation_function": "torch.nn.modules.activation.Tanh"}, weights)
    assert layer(np.array([2.0, 1])) == pytest.approx([np.tanh(1.5)])
