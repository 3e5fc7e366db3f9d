"""Measures of intensity and texture, as in sections 3.3 to 3.10 of the IBSI reference manual.

Each takes slices by rows by columns, so a flat picture has neighbours in its own plane only.
"""

import itertools

import numpy as np

from casekin.arrays import Array, Bools, Floats, Ints
from casekin.sources.scans.shape import Measures, bounds

BINS = 32
_RIM = 0.25  # of the region's radius: how far around it the surroundings reach
_DIRECTIONS = [step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)]


def statistics(values: Floats) -> Measures:
    low, first, median, third, high = np.percentile(values, [10, 25, 50, 75, 90])
    apart = values - values.mean()
    squares = apart * apart
    variance = squares.mean()
    return {
        "mean intensity": values.mean(),
        "intensity variance": variance,
        "intensity skewness": np.mean(squares * apart) / variance**1.5 if variance else 0.0,
        "intensity kurtosis": np.mean(squares * squares) / variance**2 - 3 if variance else 0.0,
        "median intensity": median,
        "10th intensity percentile": low,
        "90th intensity percentile": high,
        "intensity interquartile range": third - first,
    }


def discretised(values: Array, region: Bools, bins: int = BINS) -> Ints:
    """A fixed number of bins from 1, over the region's range; 0 outside the region."""
    inside = values[region].astype(float)
    levels = np.zeros(values.shape, np.int16)
    levels[region] = np.minimum(bins * (inside - inside.min()) // (np.ptp(inside) or 1) + 1, bins)
    return levels


def texture(levels: Ints) -> Measures:
    shares = np.bincount(levels.ravel())[1:] / np.count_nonzero(levels)
    histogram = {
        "discretised intensity entropy": _entropy(shares),
        "discretised intensity uniformity": float(shares @ shares),
    }
    return histogram | _co_occurrence(levels) | _zones(levels) | _tone_differences(levels, shares)


def margin(values: Array, region: Bools, spacing: tuple[float, ...]) -> Measures:
    """The region against a rim around it. These are not in the manual."""
    from scipy import ndimage

    axes = [axis for axis, length in enumerate(region.shape) if length > 1]
    steps = np.array(spacing)
    size = region.sum() * steps[axes].prod() / (np.pi if len(axes) < 3 else 4 / 3 * np.pi)
    reach = max(_RIM * size ** (1 / len(axes)), 2 * steps[axes].min())
    box = bounds(region, np.ceil(reach / steps).astype(int))
    values, region = values[box].astype(float), region[box]
    apart = ndimage.distance_transform_edt(~region, sampling=steps)
    rim = (apart > 0) & (apart <= reach) & np.isfinite(values)
    if not rim.any():
        return {}
    inner, outer = values[region], values[rim]
    spread = np.sqrt(inner.var() + outer.var() + (inner.mean() - outer.mean()) ** 2) or 1.0
    edge = values[region & ndimage.binary_dilation(~region, iterations=2)]
    beyond = values[rim & ndimage.binary_dilation(region, iterations=2)]
    return {
        "mean intensity of the surroundings": outer.mean(),
        "contrast with the surroundings": (inner.mean() - outer.mean()) / spread,
        "contrast across the margin": (edge.mean() - beyond.mean()) / spread,
    }


def _co_occurrence(levels: Ints) -> Measures:
    """One symmetric matrix, merged over all directions, at a distance of 1."""
    count = int(levels.max()) + 1
    pairs = np.zeros(count * count)
    for step in _DIRECTIONS:
        here = tuple(
            slice(max(-s, 0), n - max(s, 0)) for s, n in zip(step, levels.shape, strict=True)
        )
        there = tuple(
            slice(max(s, 0), n - max(-s, 0)) for s, n in zip(step, levels.shape, strict=True)
        )
        pairs += np.bincount((levels[here] * count + levels[there]).ravel(), minlength=len(pairs))
    matrix = pairs.reshape(count, count)[1:, 1:]
    if not matrix.any():
        return {}
    joint = (matrix + matrix.T) / (2 * matrix.sum())
    i, j = np.indices(joint.shape) + 1
    mean = np.sum(joint * i)
    variance = np.sum(joint * (i - mean) ** 2)
    together = np.sum(joint * (i - mean) * (j - mean))
    return {
        "GLCM joint entropy": _entropy(joint),
        "GLCM contrast": np.sum(joint * (i - j) ** 2),
        "GLCM inverse difference": np.sum(joint / (1 + np.abs(i - j))),
        "GLCM correlation": together / variance if variance else 1.0,
        "GLCM cluster shade": np.sum(joint * (i + j - 2 * mean) ** 3),
    }


def _zones(levels: Ints) -> Measures:
    from skimage.measure import label

    sizes = np.bincount(label(levels[0] if len(levels) == 1 else levels).ravel())[1:]
    return {
        "GLSZM small zone emphasis": np.mean(1 / sizes.astype(float) ** 2),
        "GLSZM zone percentage": len(sizes) / sizes.sum(),
    }


def _tone_differences(levels: Ints, shares: Floats) -> Measures:
    from scipy import ndimage

    inside = levels > 0

    def around(values: Array) -> Array:
        """The sum over each voxel's neighbours."""
        total = values = values.astype(np.int16)
        for axis in np.flatnonzero(np.array(levels.shape) > 1):
            total = ndimage.correlate1d(total, [1, 1, 1], axis, mode="constant")
        return (total - values)[inside]

    counts, own = around(inside), levels[inside]
    gaps = np.where(counts > 0, np.abs(own - around(levels) / np.maximum(counts, 1)), 0)
    sums, used = np.bincount(own, gaps)[1:], np.flatnonzero(shares)
    apart = shares[used] @ np.subtract.outer(used, used) ** 2 @ shares[used]
    pairs = len(used) * (len(used) - 1)
    return {
        "NGTDM coarseness": 1 / max(float(shares @ sums), 1e-6),
        "NGTDM contrast": apart / pairs * sums.sum() / len(own) if pairs else 0.0,
    }


def _entropy(shares: Floats) -> float:
    shares = shares[shares > 0]
    return float(-np.sum(shares * np.log2(shares))) + 0.0
