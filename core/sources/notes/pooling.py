"""From a vector for each token to one for the text, as a sentence-transformers model declares."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from casekin.arrays import Array

Layer = Callable[[Array], Array]

# By name: the key that older models set instead, and the pooling. Several join in this order.
_MODES: dict[str, tuple[str, Layer]] = {
    "cls": ("cls_token", lambda tokens: tokens[0]),
    "max": ("max_tokens", lambda tokens: tokens.max(axis=0)),
    "mean": ("mean_tokens", lambda tokens: tokens.mean(axis=0)),
    "mean_sqrt_len_tokens": (
        "mean_sqrt_len_tokens",
        lambda tokens: tokens.sum(axis=0) / np.sqrt(len(tokens)),
    ),
    "weightedmean": (
        "weightedmean_tokens",
        lambda tokens: np.average(tokens, axis=0, weights=np.arange(1, len(tokens) + 1)),
    ),
    "lasttoken": ("lasttoken", lambda tokens: tokens[-1]),
}
_ACTIVATIONS: dict[str, Layer] = {"Tanh": np.tanh, "Identity": np.asarray}


def pooling(settings: Mapping[str, Any]) -> Layer:
    """Raises KeyError for a mode that is not known."""
    flagged = [name for name, (key, _) in _MODES.items() if settings.get(f"pooling_mode_{key}")]
    names = settings.get("pooling_mode") or flagged or "mean"
    modes = [_MODES[name][1] for name in ([names] if isinstance(names, str) else names)]
    return lambda tokens: np.concatenate([mode(tokens) for mode in modes])


def dense(settings: Mapping[str, Any], weights: Mapping[str, Array]) -> Layer:
    """Raises KeyError for an activation that is not known."""
    activation = _ACTIVATIONS[settings.get("activation_function", "Tanh").rpartition(".")[2]]
    matrix, bias = weights["linear.weight"], weights.get("linear.bias", 0)
    return lambda vector: activation(matrix @ vector + bias)
