"""Surface meshes, such as a valve's: read, and drawn from their broadest side."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np

from casekin.arrays import Floats
from casekin.tables.folders import Unreadable
from casekin.tables.upload import Upload

if TYPE_CHECKING:
    import PIL.Image

MAX_FACES = 2_000_000
_MOST_BYTES = 300_000_000
_SAMPLES = 20_000
_TILT = np.array([[1, 0, 0], [0, 0.87, -0.5], [0, 0.5, 0.87]])  # 30°, so that depth shows


@dataclass(frozen=True, eq=False)
class Mesh:
    triangles: Floats
    """Faces by corners by coordinates, taken to be in millimetres."""
    closed: bool
    """Whether it encloses a volume."""

    @cached_property
    def normals(self) -> Floats:
        """Each as long as its face is large."""
        a, b, c = self.triangles.transpose(1, 0, 2)
        return np.cross(b - a, c - a) / 2

    @cached_property
    def areas(self) -> Floats:
        return np.linalg.norm(self.normals, axis=1)

    @cached_property
    def samples(self) -> tuple[Floats, Floats]:
        """Points all over the surface, and the area that each stands for."""
        cuts = int(np.ceil(np.sqrt(_SAMPLES / len(self.areas))))
        grid = np.argwhere(np.ones((cuts, cuts)))
        inner = [grid[grid.sum(axis=1) < cuts - n] + (1 + n) / 3 for n in (0, 1)]
        shares = np.concatenate(inner) / cuts
        points = np.column_stack([shares, 1 - shares.sum(axis=1)]) @ self.triangles
        return points.reshape(-1, 3), self.areas.repeat(len(shares)) / len(shares)


def is_mesh(file: Upload) -> bool:
    return PurePath(file.name).suffix.lower() in (".stl", ".ply", ".obj")


def read_mesh(file: Upload) -> Mesh:
    """From memory and without materials, so that the file can't name others to be read."""
    import trimesh

    kind = PurePath(file.name).suffix.lower()[1:]
    too_large = Unreadable(f"is too large (the limit is {MAX_FACES // 10**6} million faces)")
    if len(file.data) > _MOST_BYTES:
        raise too_large
    read = trimesh.load_mesh(io.BytesIO(file.data), kind, skip_materials=True)
    if len(read.faces) > MAX_FACES:
        raise too_large
    mesh = trimesh.Trimesh(read.vertices, read.faces)  # without what splits vertices, as colours do
    if not len(mesh.faces) or not mesh.area > 0:
        raise Unreadable("holds no surface")
    if mesh.is_watertight and not mesh.is_winding_consistent:
        mesh.fix_normals()
    return Mesh(np.asarray(mesh.triangles) - mesh.centroid, bool(mesh.is_watertight))


def drawn(mesh: Mesh, side: int) -> "PIL.Image.Image":
    """Lit from the viewer. The far faces are painted first."""
    import PIL.Image
    import PIL.ImageDraw

    points, weights = mesh.samples
    axes = np.linalg.eigh(np.cov(points.T, aweights=weights))[1][:, ::-1] @ _TILT
    corners = mesh.triangles @ axes
    light = 50 + 200 * np.abs(mesh.normals @ axes[:, 2]) / np.maximum(mesh.areas, 1e-30)
    flat = corners[..., :2] - (corners.min(axis=(0, 1)) + corners.max(axis=(0, 1)))[:2] / 2
    flat = (side * (0.5 + 0.45 * flat / np.abs(flat).max())).reshape(-1, 6)
    picture = PIL.Image.new("L", (side, side))
    pen = PIL.ImageDraw.Draw(picture)
    for face in np.argsort(corners[..., 2].mean(axis=1)):
        pen.polygon(flat[face].tolist(), int(light[face]))
    return picture
