"""Masks in DICOM: a segmentation (PS3.3 C.8.20) or a radiotherapy structure set (C.8.8.5)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from casekin.arrays import Bools, Floats
from casekin.sources.scans.dicom import LEFT_BACK, Frame, affine_of, frames_of, pixel_spacing
from casekin.sources.scans.image import Image, check_pixels
from casekin.sources.scans.masks import ELSEWHERE
from casekin.tables.folders import Unreadable

_LESION = ("49755003", "M-01000")  # SNOMED's "morphologically altered structure"
_NO_FINDING = ("EXTERNAL", "SUPPORT", "FIXATION", "BOLUS", "MARKER", "ISOCENTER")
_OFF_PLANE = 0.25  # of the gap between slices


def read_outline(dataset: Any, scan: Image) -> Image:
    spaces = [dataset, *dataset.get("ReferencedFrameOfReferenceSequence", [])]
    named = {one.get("FrameOfReferenceUID") for one in spaces} - {None, ""}
    if scan.space and named and scan.space not in named:
        raise Unreadable("was drawn on another scan")
    if "ROIContourSequence" in dataset:
        return _structures(dataset, scan)
    return _segmentation(dataset, scan)


def _segmentation(dataset: Any, scan: Image) -> Image:
    """Frames may be left out where they are empty, and each segment has frames of its own."""
    frames, lesions = frames_of([dataset]), _lesions(dataset)
    kind = dataset.get("SegmentationType")
    if lesions and kind != "LABELMAP":
        frames = [one for one in frames if one.tag("ReferencedSegmentNumber") in (*lesions, None)]
    if not frames:
        raise Unreadable("outlines nothing")

    def marked(frame: Frame) -> Bools:
        if kind == "FRACTIONAL":
            return frame.stored() > dataset.get("MaximumFractionalValue", 255) / 2
        return (
            np.isin(frame.stored(), lesions)
            if lesions and kind == "LABELMAP"
            else frame.stored() > 0
        )

    within = pixel_spacing(frames[0]) or scan.spacing[1:]
    affine = affine_of(frames[:1], (1.0, *within) if within else ())
    places = np.zeros(len(frames), int)
    if affine is not None and scan.affine is not None:
        positions = np.array([frame.numbers("ImagePositionPatient") for frame in frames])
        positions = positions @ LEFT_BACK[:3, :3]
        heights = positions @ affine[:3, 0]
        gap = _gap(heights - heights.min(), frames[0], affine[:3, 0], scan)
        places = np.rint((heights - heights.min()) / gap).astype(int)
        first, last = positions[heights.argmin()], positions[heights.argmax()]
        affine[:3, 0] = (last - first) / places.max() if places.any() else affine[:3, 0] * gap
        affine[:3, 3] = first
    elif not scan.flat:
        if len(frames) != len(scan.values):
            raise Unreadable("does not say which slices its frames belong to")
        places = np.arange(len(frames))
    check_pixels(places.max() + 1, dataset.Rows, dataset.Columns)
    region = np.zeros((places.max() + 1, dataset.Rows, dataset.Columns), bool)
    for place, frame in zip(places, frames, strict=True):
        region[place] |= marked(frame)
    return Image(region, affine=affine)


def _lesions(dataset: Any) -> list[int]:
    """The segments that are filed as lesions, so that an organ around them is no part of them."""
    return [
        segment.SegmentNumber
        for segment in dataset.get("SegmentSequence", [])
        for code in segment.get("SegmentedPropertyCategoryCodeSequence", [])
        if code.get("CodeValue") in _LESION
    ]


def _gap(heights: Floats, frame: Frame, normal: Floats, scan: Image) -> float:
    """The stated gap, the scan's or the least, whichever first puts each frame on a slice."""
    assert scan.affine is not None
    steps = np.diff(np.unique(heights.round(2)))
    own = np.abs(normal @ scan.affine[:3, :3]).max()
    for gap in (*np.abs(frame.numbers("SpacingBetweenSlices")), own, *np.sort(steps)[:1]):
        if gap and np.abs(heights / gap - np.rint(heights / gap)).max() < _OFF_PLANE:
            return float(gap)
    raise Unreadable("has uneven gaps between its frames")


def _structures(dataset: Any, scan: Image) -> Image:
    """A voxel is in a structure if its centre is. A contour within another is a hole."""
    from nibabel.affines import apply_affine
    from skimage.draw import polygon

    if scan.affine is None:
        raise Unreadable("is a structure set, but the scan gives no position in the body")
    onto, region = np.linalg.solve(scan.affine, LEFT_BACK), np.zeros(scan.values.shape, bool)
    for contours in _wanted(dataset):
        slices: dict[int, Bools] = {}
        for contour in contours:
            points = apply_affine(onto, np.array(contour.ContourData, float).reshape(-1, 3))
            place = round(points[:, 0].mean())
            outside = (points[:, 1:] < -1) | (points[:, 1:] > region.shape[1:])
            if not 0 <= place < len(region) or outside.any():
                raise Unreadable(ELSEWHERE)
            if np.abs(points[:, 0] - place).max() > _OFF_PLANE:
                raise Unreadable("was drawn on other slices than the scan's")
            inside = slices.setdefault(place, np.zeros(region.shape[1:], bool))
            inside[polygon(points[:, 1], points[:, 2], inside.shape)] ^= True
        for place, inside in slices.items():
            region[place] |= inside
    return Image(region)


def _wanted(dataset: Any) -> list[Sequence[Any]]:
    """The contours of the gross tumour volumes, or else of the only structure."""
    names = {
        one.ROINumber: str(one.get("ROIName") or "").upper()
        for one in dataset.get("StructureSetROISequence", [])
    }
    kinds = {
        one.ReferencedROINumber: one.get("RTROIInterpretedType")
        for one in dataset.get("RTROIObservationsSequence", [])
    }
    drawn = {}
    for one in dataset.ROIContourSequence:
        contours = one.get("ContourSequence", [])
        if closed := [c for c in contours if c.ContourGeometricType.startswith("CLOSED")]:
            drawn[one.ReferencedROINumber] = closed
    tumours = [n for n in drawn if kinds.get(n) == "GTV" or names.get(n, "").startswith("GTV")]
    others = [
        n
        for n in drawn
        if kinds.get(n) not in _NO_FINDING and names.get(n) not in ("BODY", "EXTERNAL")
    ]
    if not tumours and len(others) > 1:
        raise Unreadable(
            f"holds {len(others)} structures and none is a GTV; export only the one to measure"
        )
    return [drawn[number] for number in tumours or others or drawn]
