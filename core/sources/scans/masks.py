"""A mask laid over its scan: by its position in the body if it has one, or else pixel by pixel."""

import itertools
from dataclasses import replace

import numpy as np

from casekin.arrays import Bools, Floats
from casekin.sources.scans.image import Image, region_of
from casekin.sources.scans.shape import bounds
from casekin.tables.folders import Unreadable

ELSEWHERE = "lies elsewhere in the body than the scan"
_SAME_GRID = 0.01  # of a voxel
_MOST_BEYOND = 0.05  # of the region


def outlined(scan: Image, mask: Image) -> tuple[Image, Bools]:
    """The scan upright, and the mask's region on it."""
    placed = _is_placed(mask) and scan.affine is not None
    if not placed and mask.values.shape != scan.values.shape:
        raise Unreadable(f"is of another size ({mask.size}) than the scan ({scan.size})")
    if not (region := region_of(mask)).any():
        raise Unreadable("outlines nothing")
    if placed:
        region = _on_scan(scan, replace(mask, values=region))
    if region[:, [0, -1]].all() and region[:, :, [0, -1]].all() and not region.all():
        raise Unreadable("marks all around a region, as if black and white were swapped")
    return scan.upright(), replace(scan, values=region).upright().values


def _on_scan(scan: Image, mask: Image) -> Bools:
    """Each voxel of the scan takes the value of the mask's nearest one."""
    from nibabel.affines import apply_affine
    from nibabel.orientations import io_orientation
    from scipy import ndimage

    unplaced = mask.affine is not None and not mask.affine[:3, 3].any()
    mask, size = mask.turned(io_orientation(scan.affine)), np.array(scan.values.shape)
    assert mask.affine is not None and scan.affine is not None
    onto = np.linalg.solve(scan.affine, mask.affine)
    if mask.values.shape == scan.values.shape:
        corners = _corners(np.zeros(3), size - 1)
        apart = np.abs(apply_affine(onto, corners) - corners).max(axis=0)
        if apart.max() < _SAME_GRID:
            return mask.values
        if unplaced and np.prod((1 - apart / size).clip(0)) < 0.5:  # saved with a spacing alone
            raise Unreadable(ELSEWHERE)

    box = bounds(mask.values)
    low, high = np.array(
        [(side.start, min(side.stop, n)) for side, n in zip(box, mask.values.shape, strict=True)]
    ).T
    voxels = np.flatnonzero(mask.values[box])
    some = np.column_stack(np.unravel_index(voxels[:: 1 + len(voxels) // 100_000], high - low))
    landed = apply_affine(onto, some + low)
    beyond = ((landed < -0.5) | (landed > size - 0.5)).any(axis=1).mean()
    if beyond > _MOST_BEYOND:
        raise Unreadable(ELSEWHERE if beyond == 1 else "reaches beyond the scan")

    reach = apply_affine(onto, _corners(low - 0.5, high - 0.5))
    start = np.floor(reach.min(axis=0)).clip(0, size - 1).astype(int)
    stop = (np.ceil(reach.max(axis=0)) + 1).clip(1, size).astype(int)
    back = np.linalg.inv(onto)
    region = np.zeros(scan.values.shape, bool)
    region[tuple(map(slice, start, stop))] = ndimage.affine_transform(
        mask.values.view(np.uint8),
        back[:3, :3],
        apply_affine(back, start) + 1e-4,  # so that every tie falls the same way
        tuple(stop - start),
        order=0,
        mode="grid-constant",
    )
    if not region.any():
        raise Unreadable("outlines less than one voxel of the scan")
    return region


def _corners(low: Floats, high: Floats) -> Floats:
    return np.array(list(itertools.product(*zip(low, high, strict=True))))


def _is_placed(image: Image) -> bool:
    """Scripts often save a mask with no position, as an array that matches the scan's."""
    return image.affine is not None and not np.allclose(image.affine, np.eye(4)[:, [2, 1, 0, 3]])
