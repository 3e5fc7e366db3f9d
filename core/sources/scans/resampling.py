"""Brings scans to one spacing before they are measured, as in section 2.4 of the IBSI manual."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from casekin.arrays import Array, Bools
from casekin.cases.derived.encoded import Grids
from casekin.sources.scans.image import MAX_VOXELS, Image
from casekin.sources.scans.intensity import rim_of, slabs
from casekin.sources.scans.shape import bounds

_SAME = 0.01  # spacings that differ by less than this share are one
_MOST_COARSER = 2.0


def common_grids(spacings: Iterable[tuple[float, ...]]) -> Grids:
    """Along each axis, the spacing that nine scans in ten reach.

    Detail can be averaged away but not made up, so it is near the coarsest, which one odd scan
    must not decide.
    """
    given = list(spacings)
    kinds = ([one for one in given if len(one) == count] for count in (2, 3))
    coarse = (np.quantile(kind, 0.9, axis=0, method="inverted_cdf") for kind in kinds if kind)
    return tuple(tuple(float(f"{step:.4g}") for step in grid) for grid in coarse)


def own_grid(shape: tuple[int, ...], spacing: tuple[float, ...]) -> tuple[float, ...]:
    return spacing[1:] if shape[:1] == (1,) else spacing


def stretch(shape: tuple[int, ...], spacing: tuple[float, ...], grids: Grids) -> Array:
    """Along each of three axes, how many of a scan's voxels make one of the cohort's."""
    own, ratios = own_grid(shape, spacing), np.ones(3)
    for grid in grids:
        if len(grid) == len(own):
            ratios[-len(own) :] = np.divide(grid, own)
    return np.where(np.abs(ratios - 1) < _SAME, 1.0, ratios)


def too_coarse(shape: tuple[int, ...], spacing: tuple[float, ...], grids: Grids) -> bool:
    """Whether a scan lacks the detail for its texture to be compared with the cohort's."""
    ratios = stretch(shape, spacing, grids)
    return bool(
        ratios.min() * (_MOST_COARSER + _SAME) < 1 or math.prod(shape) / ratios.prod() > MAX_VOXELS
    )


def on_grid(scan: Image, region: Bools | None, grids: Grids) -> tuple[Image, Bools | None]:
    """The region with its surroundings, or else the whole scan, at the cohort's spacing."""
    ratios = stretch(scan.values.shape, scan.spacing, grids)
    if too_coarse(scan.values.shape, scan.spacing, grids):
        ratios = ratios.clip(1)
    if (ratios == 1).all():
        return scan, region
    steps = np.array(scan.steps)
    box: tuple[slice, ...] = (slice(0, None),) * 3
    if region is not None:
        box = bounds(
            region, np.ceil(rim_of(region, scan.steps) / steps + 4 * ratios.clip(1)).astype(int)
        )
    starts = [side.start for side in box]

    def resampled(values: Array) -> Array:
        for axis in np.argsort(-ratios):
            values = _rebinned(values, axis, starts[axis], ratios[axis])
        return values

    values = scan.values[box]
    known = np.isfinite(values)
    if not known.any():
        return scan, region
    low, high = np.nanmin(values), np.nanmax(values)
    if known.all():
        values = resampled(values).clip(low, high)
    else:  # no voxel that holds some padding is tissue
        values = resampled(np.where(known, values, values[known].mean())).clip(low, high)
        values[resampled(known) < 0.95] = np.nan
    if region is not None:
        shares = resampled(region[box])
        region = _as_large(shares, region.sum() / ratios.prod())
    return replace(
        scan, values=values, spacing=tuple((steps * ratios).tolist()), colour=None
    ), region


def _as_large(shares: Array, count: float) -> Bools:
    """The voxels that hold most of the region, so many that it keeps its volume."""
    held = shares[shares > 0].round(4)
    levels, counts = np.unique(held, return_counts=True)
    least = levels[np.abs(np.cumsum(counts[::-1])[::-1] - count).argmin()]
    return shares.round(4) >= least


def _rebinned(values: Array, axis: int, start: int, ratio: float) -> Array:
    """Each new voxel is the mean over its extent, read off a spline of the running sum.

    So fine voxels add up to just what a coarser detector would have seen, and a small change of
    spacing does not blur as linear interpolation would.
    """
    from scipy.interpolate import make_interp_spline

    if ratio == 1:
        return values.astype(np.float32, copy=False)
    values = np.moveaxis(values, axis, -1)
    count = values.shape[-1]
    steps = np.arange(math.ceil(start / ratio - 1e-6), (start + count) / ratio + 0.95)
    edges = (steps * ratio - start).clip(0, count)
    edges = edges if len(edges) > 1 else np.array([0.0, count])
    lines = values.reshape(-1, count)
    made = np.empty((len(lines), len(edges) - 1), np.float32)
    for some in slabs(lines):
        sums = np.pad(np.cumsum(lines[some], axis=1, dtype=float), [(0, 0), (1, 0)])
        spline = make_interp_spline(np.arange(count + 1), sums, min(3, count), axis=1)
        made[some] = np.diff(spline(edges)) / np.diff(edges)
    return np.moveaxis(made.reshape(*values.shape[:-1], -1), -1, axis)
