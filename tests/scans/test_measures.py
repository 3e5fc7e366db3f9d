import math

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from casekin.sources.scans import intensity, shape
from casekin.sources.scans.measuring import measure
from casekin.tables.upload import Upload
from tests.scans.files import picture

# The digital phantom of the Image Biomarker Standardisation Initiative (Zwanenburg et al., CC BY
# 4.0), with 0 outside its mask, and the initiative's reference values for it.
PHANTOM = np.array(
    [
        [[1, 4, 4, 1, 1], [1, 4, 6, 1, 1], [4, 1, 6, 4, 1], [4, 4, 6, 4, 1]],
        [[1, 4, 4, 1, 1], [1, 1, 6, 1, 1], [0, 1, 3, 1, 1], [4, 4, 6, 1, 1]],
        [[1, 4, 4, 0, 0], [1, 1, 1, 1, 1], [1, 1, 0, 1, 1], [1, 1, 6, 1, 1]],
        [[1, 4, 4, 0, 0], [1, 1, 1, 1, 1], [1, 1, 1, 1, 1], [1, 1, 6, 1, 1]],
    ]
)
REFERENCE = {
    "volume": 556,
    "surface area": 388,
    "surface to volume ratio": 0.698,
    "sphericity": 0.843,
    "maximum 3D diameter": 13.1,
    "major axis length": 11.4,
    "minor axis length": 9.31,
    "least axis length": 8.54,
    "elongation": 0.816,
    "flatness": 0.749,
    "volume density (bounding box)": 0.869,
    "volume density (enclosing ellipsoid)": 1.17,
    "volume density (convex hull)": 0.961,
    "area density (convex hull)": 1.03,
    "mean intensity": 2.15,
    "intensity variance": 3.05,
    "intensity skewness": 1.08,
    "intensity kurtosis": -0.355,
    "median intensity": 1,
    "10th intensity percentile": 1,
    "90th intensity percentile": 4,
    "intensity interquartile range": 3,
    "discretised intensity entropy": 1.27,
    "discretised intensity uniformity": 0.512,
    "GLCM joint entropy": 2.57,
    "GLCM contrast": 5.12,
    "GLCM inverse difference": 0.688,
    "GLCM correlation": 0.183,
    "GLCM cluster shade": 17.4,
    "GLSZM small zone emphasis": 0.255,
    "GLSZM zone percentage": 0.0676,
    "NGTDM coarseness": 0.0296,
    "NGTDM contrast": 0.584,
}


def test_the_phantom_gives_the_reference_value_of_every_measure():
    region = PHANTOM > 0
    found = shape.solid_shape(region, (2, 2, 2)) | intensity.statistics(PHANTOM[region] * 1.0)
    found |= intensity.texture(intensity.discretised(PHANTOM, region, bins=6))
    assert found == pytest.approx(REFERENCE, rel=0.005)


def test_an_ellipse_of_oblong_pixels_has_its_own_area_and_axes():
    y, x = np.ogrid[-60:60, -200:200]
    found = shape.flat_shape((y * 0.5 / 20) ** 2 + (x * 0.25 / 40) ** 2 < 1, (0.5, 0.25))
    known = {"area": math.pi * 800, "major axis length": 80, "minor axis length": 40}
    known |= {"maximum 2D diameter": 80, "elongation": 0.5, "height to width ratio": 0.5}
    known |= {"2D density (bounding box)": math.pi / 4, "2D density (enclosing ellipse)": 1}
    assert {name: found[name] for name in known} == pytest.approx(known, rel=0.02)


def test_a_hole_counts_against_the_area_and_towards_the_perimeter():
    region = np.ones((100, 100), bool)
    region[25:75, 25:75] = False
    found = shape.flat_shape(region, (1, 1))
    assert found["area"] == pytest.approx(7500)
    assert found["perimeter"] == pytest.approx(600, rel=0.005)
    assert found["2D density (convex hull)"] == pytest.approx(0.75, rel=0.001)


def test_a_dark_disc_on_a_bright_ground_has_the_greatest_contrast():
    region = np.hypot(*np.ogrid[-20:20, -20:20]) < 9
    scan = picture("a.png", np.where(region, 30, 200).astype(np.uint8))
    found = measure([scan], [picture("m.png", region)], None).values
    assert found["mean intensity"] == 30 and found["mean intensity of the surroundings"] == 200
    assert found["contrast with the surroundings"] == found["contrast across the margin"] == -1


def mesh_measures(mesh, kind):
    data = mesh.export(file_type=kind)
    file = Upload(f"a.{kind}", data.encode() if isinstance(data, str) else data)
    return measure([file], None, None).values


@pytest.mark.parametrize("kind", ["stl", "ply", "obj"])
def test_a_box_has_its_known_shape_in_every_mesh_format(kind):
    found = mesh_measures(trimesh.creation.box((2, 4, 8)), kind)
    known = {"volume": 64, "surface area": 112, "maximum 3D diameter": math.sqrt(84)}
    known |= {"major axis length": 32 / math.sqrt(12), "elongation": 0.5, "flatness": 0.25}
    assert {name: found[name] for name in known} == pytest.approx(known)


@settings(max_examples=4)
@given(st.integers(0, 99))
def test_an_open_surface_has_no_volume_and_the_same_shape_however_it_lies(seed):
    ball = trimesh.creation.icosphere(2, radius=10).apply_scale([1, 1.4, 0.8])
    cup = trimesh.Trimesh(ball.vertices, ball.faces[ball.triangles_center[:, 2] > 1])
    random = np.random.default_rng(seed)
    moved = cup.copy().apply_transform(
        trimesh.transformations.random_rotation_matrix(random.random(3))
    )
    found = mesh_measures(cup, "stl")
    assert "volume" not in found and "surface flatness" in found
    assert mesh_measures(moved.apply_translation(random.normal(0, 50, 3)), "stl") == pytest.approx(
        found, rel=1e-3, abs=1e-4
    )
