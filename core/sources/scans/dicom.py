"""DICOM: one picture, the slices of a series, or a volume in one file."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from casekin.arrays import Array, Floats
from casekin.sources.scans.image import Image, check_pixels, from_colour
from casekin.tables.folders import Unreadable
from casekin.tables.upload import Upload

_CENTIMETRES = 3  # as a unit of an ultrasound region
_UNEVEN = 0.1  # of the usual gap between slices
_GROUPS = (
    "PixelMeasuresSequence",
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelValueTransformationSequence",
    "FrameVOILUTSequence",
)


def is_dicom(file: Upload) -> bool:
    return file.data[128:132] == b"DICM" or file.name.lower().endswith(".dcm")


@dataclass(frozen=True, eq=False)
class _Frame:
    dataset: Any
    number: int

    def tag(self, name: str) -> Any:
        """An enhanced file keeps a frame's tags in groups: its own, or those that all share."""
        own = self.dataset.get("PerFrameFunctionalGroupsSequence", [])[self.number :][:1]
        groups = [*own, *self.dataset.get("SharedFunctionalGroupsSequence", [])]
        holders = [item for group in groups for kind in _GROUPS for item in group.get(kind, [])]
        found = (holder.get(name) for holder in (*holders, self.dataset))
        return next((value for value in found if value not in (None, "")), None)

    def numbers(self, name: str) -> Floats:
        value = self.tag(name)
        return np.atleast_1d(np.array([] if value is None else value, dtype=float))


def read_dicom(files: Sequence[Upload], as_mask: bool) -> Image:
    import pydicom

    datasets = [pydicom.dcmread(io.BytesIO(file.data), force=True) for file in files]
    datasets = [one for one in datasets if "Rows" in one]
    if not datasets:
        raise Unreadable("holds no picture")
    if len(series := {one.get("SeriesInstanceUID") for one in datasets}) > 1:
        raise Unreadable(f"holds {len(series)} series, where one is needed")
    frames = [
        _Frame(one, n) for one in datasets for n in range(int(one.get("NumberOfFrames") or 1))
    ]
    if len({(one.Rows, one.Columns) for one in datasets}) > 1:
        raise Unreadable("holds slices of different sizes")
    check_pixels(len(frames), datasets[0].Rows, datasets[0].Columns)
    frames, gap = _in_order(frames)

    first, middle = frames[0], frames[len(frames) // 2]
    within = _pixel_spacing(first)
    spacing = (gap, *within) if within else ()
    geometry: dict[str, Any] = {"spacing": spacing, "affine": _affine(frames, spacing)}
    pages = [_values(frame) for frame in frames]
    if pages[0].ndim == 3:
        coloured = [from_colour(page) for page in pages]
        whole = Image(np.concatenate([one.values for one in coloured]), window=(0, 255))
        return replace(coloured[0] if len(pages) == 1 else whole, **geometry)
    values, window = np.stack(pages), _window(middle)
    if first.dataset.PhotometricInterpretation == "MONOCHROME1" and not as_mask:
        ends = -1.0 if first.dataset.PixelRepresentation else 2.0**first.dataset.BitsStored - 1
        turn = float(_rescaled(first, np.array([0, ends])).sum())
        values, window = turn - values, tuple(turn - end for end in window[::-1])
    return Image(values, window=window, **geometry)


def _in_order(frames: list[_Frame]) -> tuple[list[_Frame], float]:
    """By position in the body, as names and instance numbers can't be relied on, with the gap."""
    if len(frames) == 1:
        return frames, 1.0
    axes = [frame.numbers("ImageOrientationPatient") for frame in frames]
    positions = [frame.numbers("ImagePositionPatient") for frame in frames]
    if any(len(one) != 3 for one in positions) or any(len(one) != 6 for one in axes):
        gap = frames[0].numbers("SpacingBetweenSlices")
        if frames[0].dataset is frames[-1].dataset and len(gap) and gap[0]:
            return frames, abs(float(gap[0]))
        raise Unreadable(f"holds {len(frames)} pictures with no positions, as a film does")
    if not np.allclose(axes, axes[0], atol=0.01):
        raise Unreadable("holds slices in different planes")
    heights = np.array(positions) @ np.cross(axes[0][:3], axes[0][3:])
    gaps = np.diff(np.sort(heights))
    if gaps.min() < 1e-3:
        raise Unreadable("holds several pictures of the same slice")
    if np.ptp(gaps) > _UNEVEN * np.median(gaps):
        raise Unreadable("has uneven gaps between its slices, so some may be missing")
    return [frames[place] for place in np.argsort(heights)], float(gaps.mean())


def _pixel_spacing(frame: _Frame) -> tuple[float, ...]:
    """Between rows, then between columns."""
    found = [frame.numbers(name) for name in ("PixelSpacing", "ImagerPixelSpacing")]
    found += [
        10 * np.abs([region.PhysicalDeltaY, region.PhysicalDeltaX])
        for region in frame.dataset.get("SequenceOfUltrasoundRegions", [])
        if region.get("PhysicalUnitsXDirection") == _CENTIMETRES
        if region.get("PhysicalUnitsYDirection") == _CENTIMETRES
    ]
    return next((tuple(one.tolist()) for one in found if len(one) == 2 and one.min() > 0), ())


def _affine(frames: list[_Frame], spacing: tuple[float, ...]) -> Floats | None:
    axes, origin = (frames[0].numbers(f"Image{tag}Patient") for tag in ("Orientation", "Position"))
    if len(axes) != 6 or len(origin) != 3 or not spacing:
        return None
    directions = np.column_stack([np.cross(axes[:3], axes[3:]), axes[3:], axes[:3]])
    if abs(np.linalg.det(directions)) < 0.5:
        return None
    affine = np.vstack([np.column_stack([directions * spacing, origin]), [0, 0, 0, 1]])
    return np.diag([-1.0, -1, 1, 1]) @ affine  # DICOM counts to the left and to the back


def _values(frame: _Frame) -> Array:
    from pydicom import uid
    from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
    from pydicom.pixels.utils import pixel_array

    dataset = frame.dataset
    syntax = dataset.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian).value
    try:
        stored = pixel_array(dataset, index=frame.number)
    except (RuntimeError, NotImplementedError):
        if not syntax.is_compressed:
            raise
        text = f"is compressed as {syntax.name}, which can't be unpacked without python-gdcm"
        raise Unreadable(text) from None
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        stored = apply_color_lut(stored, dataset)[..., :3]
    if stored.ndim == 3:
        return stored if stored.itemsize == 1 else (stored >> 8).astype(np.uint8)
    if dataset.get("ModalityLUTSequence"):
        return apply_modality_lut(stored, dataset).astype(np.float32)
    return _rescaled(frame, stored)


def _rescaled(frame: _Frame, stored: Array) -> Array:
    slope, intercept = frame.tag("RescaleSlope") or 1, frame.tag("RescaleIntercept") or 0
    return stored.astype(np.float32) * float(slope) + float(intercept)


def _window(frame: _Frame) -> tuple[float, ...]:
    """The first of the file's windows, by the linear rule of DICOM PS3.3 C.11.2.1.2."""
    centres, widths = frame.numbers("WindowCenter"), frame.numbers("WindowWidth")
    if not (len(centres) and len(widths) and widths[0] > 1):
        return (0, 255) if frame.dataset.BitsStored == 8 and not frame.tag("RescaleSlope") else ()
    low = float(centres[0] - widths[0] / 2)
    return low, low + float(widths[0]) - 1
