"""Measures of shape, as in section 3.1 of the IBSI reference manual (Zwanenburg et al., 2020).

The manual defines them in three dimensions. Those of a flat outline follow them one lower.
"""

import math
from collections.abc import Sequence

import numpy as np

from casekin.arrays import Array, Bools, Floats
from casekin.sources.scans.meshes import Mesh
from casekin.threads import blocks

Measures = dict[str, float]

POWERS = {
    "volume": 3,
    "surface area": 2,
    "area": 2,
    "perimeter": 1,
    "surface to volume ratio": -1,
    "maximum 3D diameter": 1,
    "maximum 2D diameter": 1,
    "major axis length": 1,
    "minor axis length": 1,
    "least axis length": 1,
    "surface major axis length": 1,
}
"""The measures that have a size, each with its power of a length."""

_MOST_CORNERS = 5000


def outlines(region: Bools) -> list[Floats]:
    """Closed lines of rows and columns around a flat region, halfway to the pixels outside."""
    from skimage.measure import find_contours

    box = bounds(region)
    corner = np.array([side.start for side in box]) - 1
    return [line + corner for line in find_contours(np.pad(region[box], 1), 0.5)]


def bounds(region: Bools, margin: Array | int = 0) -> tuple[slice, ...]:
    axes = range(region.ndim)
    used = [np.flatnonzero(region.any(axis=tuple(a for a in axes if a != axis))) for axis in axes]
    margins = np.broadcast_to(margin, region.ndim).tolist()
    return tuple(
        slice(max(int(own[0]) - more, 0), int(own[-1]) + 1 + more)
        for own, more in zip(used, margins, strict=True)
    )


def flat_shape(
    region: Bools, spacing: tuple[float, ...], around: Sequence[Floats] = ()
) -> Measures:
    """``around`` are its ``outlines``, if those are at hand."""
    from scipy.spatial import ConvexHull

    lines = [line * spacing for line in around or outlines(region)]
    area = abs(sum(np.sum(o[:-1, 0] * o[1:, 1] - o[1:, 0] * o[:-1, 1]) for o in lines)) / 2
    perimeter = sum(np.linalg.norm(np.diff(line, axis=0), axis=1).sum() for line in lines)
    hull = ConvexHull(np.concatenate(lines))
    height, width = hull.max_bound - hull.min_bound
    major, minor = _axes(_covariance(region, spacing))
    return {
        "area": area,
        "perimeter": perimeter,
        "circularity": 4 * math.pi * area / perimeter**2,
        "maximum 2D diameter": _diameter(hull.points[hull.vertices]),
        "major axis length": major,
        "minor axis length": minor,
        "elongation": minor / major,
        "2D density (bounding box)": area / (height * width),
        "2D density (enclosing ellipse)": area / (math.pi * major * minor / 4),
        "2D density (convex hull)": area / hull.volume,
        "perimeter density (convex hull)": perimeter / hull.area,
        "height to width ratio": height / width,
    }


def solid_shape(region: Bools, spacing: tuple[float, ...]) -> Measures:
    from skimage.measure import marching_cubes

    region = region[bounds(region)]
    corners, faces, *_ = marching_cubes(np.pad(region, 1).astype(np.float32), 0.5, spacing=spacing)
    mesh = Mesh(corners[faces].astype(float), closed=True)
    measures = _surface(mesh) | _solid(mesh, _covariance(region, spacing))
    box = float(np.prod(np.ptp(corners, axis=0)))
    return measures | {"volume density (bounding box)": measures["volume"] / box}


def mesh_shape(mesh: Mesh) -> Measures:
    """None of these depends on where the mesh lies or how it is turned."""
    points, weights = mesh.samples
    points = points - np.average(points, axis=0, weights=weights)
    major, minor, least = _axes(np.cov(points.T, aweights=weights, bias=True))
    radii = np.linalg.norm(points, axis=1)
    mean = np.average(radii, weights=weights)
    spread, third, fourth = (
        np.average((radii / mean - 1) ** n, weights=weights) for n in (2, 3, 4)
    )
    facing = np.abs(np.einsum("fc,fc->f", mesh.triangles.mean(axis=1), mesh.normals)).sum()
    measures = _surface(mesh) | {
        "surface major axis length": major,
        "surface elongation": minor / major,
        "surface flatness": least / major,
        "radius variation": math.sqrt(spread),
        "radius skewness": third / (spread + 1e-4) ** 1.5,
        "radius kurtosis": fourth / (spread + 1e-4) ** 2 - 3,
        "share facing outward": facing / (mean * weights.sum()),
    }
    return measures | _solid(mesh, _enclosed_covariance(mesh)) if mesh.closed else measures


def _surface(mesh: Mesh) -> Measures:
    from scipy.spatial import ConvexHull, QhullError

    area, corners = mesh.areas.sum(), mesh.triangles.reshape(-1, 3)
    try:
        hull = ConvexHull(corners)
    except QhullError:  # it lies in one plane
        return {"surface area": area}
    solid = {"volume density (convex hull)": _volume(mesh) / hull.volume} if mesh.closed else {}
    return solid | {
        "surface area": area,
        "maximum 3D diameter": _diameter(corners[hull.vertices]),
        "area density (convex hull)": area / hull.area,
    }


def _solid(mesh: Mesh, covariance: Floats) -> Measures:
    volume, area = _volume(mesh), mesh.areas.sum()
    major, minor, least = _axes(covariance)
    return {
        "volume": volume,
        "surface to volume ratio": area / volume,
        "sphericity": (36 * math.pi * volume**2) ** (1 / 3) / area,
        "major axis length": major,
        "minor axis length": minor,
        "least axis length": least,
        "elongation": minor / major,
        "flatness": least / major,
        "volume density (enclosing ellipsoid)": volume / (math.pi * major * minor * least / 6),
    }


def _volume(mesh: Mesh) -> float:
    return np.abs(np.linalg.det(mesh.triangles).sum()) / 6


def _enclosed_covariance(mesh: Mesh) -> Floats:
    """Summed over the signed tetrahedra from the origin to each face."""
    corners, shares = mesh.triangles, np.linalg.det(mesh.triangles)
    shares, sums = shares / shares.sum(), corners.sum(axis=1)
    second = np.einsum("f,fki,fkj->ij", shares, corners, corners) + (sums.T * shares) @ sums
    centre = shares @ sums / 4
    return second / 20 - np.outer(centre, centre)


def _covariance(region: Bools, spacing: tuple[float, ...]) -> Floats:
    places = np.argwhere(region[bounds(region)]) * spacing
    return np.cov(places.T) if len(places) > 1 else np.zeros((region.ndim,) * 2)


def _axes(covariance: Floats) -> Floats:
    return 4 * np.sqrt(np.linalg.eigvalsh(np.nan_to_num(covariance)).clip(0))[::-1]


def _diameter(corners: Floats) -> float:
    """Of very many corners, as on a ball, an even sample is measured against all."""
    from scipy.spatial.distance import cdist

    some = corners[:: 1 + len(corners) // _MOST_CORNERS]
    return max(cdist(some[block], corners).max() for block in blocks(len(some), 200))
