"""Measures of intensity and texture, as in sections 3.3 to 3.10 of the IBSI reference manual.

Each takes slices by rows by columns, so a flat picture has neighbours in its own plane only.
Every voxel counts. A large scan is worked through in slabs, which changes no result.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from casekin.arrays import Array, Bools, Floats, Ints
from casekin.sources.scans.shape import Measures, bounds

BINS = 32
_SLAB = 2_000_000  # voxels
_RIM = 0.25  # of the region's radius: how far around it the surroundings reach
_DIRECTIONS = [step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)]


def slabs(values: Array) -> Iterator[slice]:
    """Runs along the first axis."""
    step = max(1, _SLAB // math.prod(values.shape[1:]))
    return (slice(start, start + step) for start in range(0, len(values), step))


def statistics(values: Array) -> Measures:
    """``values`` are left in another order."""
    mean, sums = values.mean(dtype=float), np.zeros(3)
    for some in slabs(values):
        apart = values[some].astype(float) - mean
        squares = apart * apart
        sums += squares.sum(), (squares * apart).sum(), (squares * squares).sum()
    variance, cubed, fourth = sums / len(values)
    ranks = np.array([0.1, 0.25, 0.5, 0.75, 0.9]) * (len(values) - 1)
    below, above = np.floor(ranks).astype(int), np.ceil(ranks).astype(int)
    values.sort(kind="stable" if values.itemsize == 1 else None)
    low, first, median, third, high = (1 - ranks % 1) * values[below] + ranks % 1 * values[above]
    return {
        "mean intensity": mean,
        "intensity variance": variance,
        "intensity skewness": cubed / variance**1.5 if variance else 0.0,
        "intensity kurtosis": fourth / variance**2 - 3 if variance else 0.0,
        "median intensity": median,
        "10th intensity percentile": low,
        "90th intensity percentile": high,
        "intensity interquartile range": third - first,
    }


def discretised(values: Array, region: Bools, bins: int = BINS) -> Ints:
    """A fixed number of bins from 1, over the region's range; 0 outside the region."""
    some = values.flat[region.argmax()]
    low, high = (float(end(values, where=region, initial=some)) for end in (np.min, np.max))
    levels = np.zeros(values.shape, np.uint8)
    for part in slabs(values):
        inside = values[part][region[part]].astype(float)
        levels[part][region[part]] = np.minimum(
            bins * (inside - low) // (high - low or 1) + 1, bins
        )
    return levels


def texture(levels: Ints) -> Measures:
    if len(levels) == 1:  # so that its slabs are rows
        levels = levels.transpose(1, 0, 2)
    count = int(levels.max()) + 1
    counts = sum(np.bincount(levels[some].ravel(), minlength=count) for some in slabs(levels))
    shares = np.asarray(counts)[1:] / np.count_nonzero(levels)
    histogram = {
        "discretised intensity entropy": _entropy(shares),
        "discretised intensity uniformity": float(shares @ shares),
    }
    return histogram | _co_occurrence(levels) | _zones(levels) | _tone_differences(levels, shares)


def rim_of(region: Bools, spacing: tuple[float, ...]) -> float:
    """How far around a region its surroundings reach."""
    steps = np.array(spacing)[np.array(region.shape) > 1]
    size = region.sum() * steps.prod() / (np.pi if len(steps) < 3 else 4 / 3 * np.pi)
    return max(_RIM * size ** (1 / max(len(steps), 1)), 2 * steps.min(initial=max(spacing)))


def margin(values: Array, region: Bools, spacing: tuple[float, ...]) -> Measures:
    """The region against a rim around it. These are not in the manual."""
    from scipy import ndimage

    steps, reach = np.array(spacing), rim_of(region, spacing)
    box = bounds(region, np.ceil(reach / steps).astype(int))
    values, region = values[box], region[box]
    # Only the outer edge of a large region's rim is found on a coarser grid.
    stride = math.ceil((region.size / (2 * _SLAB)) ** (1 / (2 if len(region) == 1 else 3)))
    coarse = region[::stride, ::stride, ::stride]
    near = ndimage.distance_transform_edt(~coarse, sampling=steps * stride) <= reach
    near = near[np.ix_(*(np.arange(count) // stride for count in region.shape))]
    rim = near & ~region & np.isfinite(values)
    if not rim.any():
        return {}
    inner, outer = values[region].astype(float), values[rim].astype(float)
    spread = np.sqrt(inner.var() + outer.var() + (inner.mean() - outer.mean()) ** 2) or 1.0
    edge = values[region & ndimage.binary_dilation(~region, iterations=2)]
    beyond = values[rim & ndimage.binary_dilation(region, iterations=2)]
    return {
        "mean intensity of the surroundings": outer.mean(),
        "contrast with the surroundings": (inner.mean() - outer.mean()) / spread,
        "contrast across the margin": (edge.mean(dtype=float) - beyond.mean(dtype=float)) / spread,
    }


def _co_occurrence(levels: Ints) -> Measures:
    """One symmetric matrix, merged over all directions, at a distance of 1."""
    count = int(levels.max()) + 1
    pairs = np.zeros(count * count)
    for some in slabs(levels):
        slab = levels[some.start : some.stop + 1].astype(np.int16)
        for step in _DIRECTIONS:
            own = slab if step[0] else slab[: some.stop - some.start]
            sides = list(zip(step, own.shape, strict=True))
            here = tuple(slice(max(-s, 0), n - max(s, 0)) for s, n in sides)
            there = tuple(slice(max(s, 0), n - max(-s, 0)) for s, n in sides)
            pairs += np.bincount((own[here] * count + own[there]).ravel(), minlength=len(pairs))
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
    zones = emphasis = 0.0
    for sizes in _zone_sizes(levels):
        zones, emphasis = zones + len(sizes), emphasis + np.sum(1 / sizes**2)
    return {
        "GLSZM small zone emphasis": emphasis / zones,
        "GLSZM zone percentage": zones / np.count_nonzero(levels),
    }


def _zone_sizes(levels: Ints) -> Iterator[Floats]:
    """Slabs overlap by one plane, through which a zone that is still open joins its next part."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from skimage.measure import label

    open_sizes, last = np.zeros(0), np.zeros(0, int)
    for some in slabs(levels):
        slab = levels[max(some.start - 1, 0) : some.stop]
        labels = label(slab[:, 0])[:, None] if slab.shape[1] == 1 else label(slab)
        own = labels[1:] if some.start else labels
        sizes: Array = np.bincount(own.ravel(), minlength=labels.max() + 1).astype(float)
        sizes[0], zone = 0, np.arange(len(sizes))
        if len(last):
            edges = np.ones(len(last), bool), (labels[0][slab[0] > 0], len(sizes) + last)
            sizes = np.concatenate([sizes, open_sizes])
            zone = connected_components(coo_array(edges, (len(sizes),) * 2), directed=False)[1]
            sizes = np.bincount(zone, sizes)
        still, last = np.unique(zone[labels[-1][slab[-1] > 0]], return_inverse=True)
        open_sizes, sizes[still] = sizes[still], 0
        yield sizes[sizes > 0]
    yield open_sizes


def _tone_differences(levels: Ints, shares: Floats) -> Measures:
    from scipy import ndimage

    def around(values: Array) -> Array:
        """The sum over each voxel's neighbours."""
        total = values = values.astype(np.int16)
        for axis in np.flatnonzero(np.array(values.shape) > 1):
            total = ndimage.correlate1d(total, [1, 1, 1], axis, mode="constant")
        return total - values

    sums, used = np.zeros(len(shares)), np.flatnonzero(shares)
    for some in slabs(levels):
        start = max(some.start - 1, 0)
        slab = levels[start : some.stop + 1]
        inside = slab > 0
        inside[: some.start - start] = inside[some.stop - start :] = False
        counts, own = around(slab > 0)[inside], slab[inside]
        gaps = np.where(counts > 0, np.abs(own - around(slab)[inside] / np.maximum(counts, 1)), 0)
        sums += np.bincount(own, gaps, len(shares) + 1)[1:]
    apart = shares[used] @ np.subtract.outer(used, used) ** 2 @ shares[used]
    pairs = len(used) * (len(used) - 1)
    return {
        "NGTDM coarseness": 1 / max(float(shares @ sums), 1e-6),
        "NGTDM contrast": apart / pairs * sums.sum() / np.count_nonzero(levels) if pairs else 0.0,
    }


def _entropy(shares: Floats) -> float:
    shares = shares[shares > 0]
    return float(-np.sum(shares * np.log2(shares))) + 0.0
