"""DICOM: one picture, the slices of a series, or a volume in one file."""

import io
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from casekin.arrays import Array, Floats
from casekin.sources.scans.image import Image, check_bytes, check_pixels, from_colour
from casekin.sources.scans.jpeg import plugin_for
from casekin.tables.folders import Unreadable
from casekin.tables.upload import Upload

LEFT_BACK = np.diag([-1.0, -1, 1, 1])  # DICOM counts to the left and to the back
_CENTIMETRES = 3  # as a unit of an ultrasound region
_UNEVEN = 0.1  # of the usual gap between slices
_GROUPS = (
    "PixelMeasuresSequence",
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelValueTransformationSequence",
    "FrameVOILUTSequence",
    "FramePixelDataPropertiesSequence",
    "SegmentIdentificationSequence",
)


def is_dicom(file: Upload) -> bool:
    return file.data[128:132] == b"DICM" or file.name.lower().endswith(".dcm")


@dataclass(frozen=True, eq=False)
class Frame:
    dataset: Any
    number: int

    def tag(self, name: str) -> Any:
        """An enhanced file keeps a frame's tags in groups: its own, or those that all share."""
        own = self.dataset.get("PerFrameFunctionalGroupsSequence", [])
        groups = [
            *own[self.number : self.number + 1],
            *self.dataset.get("SharedFunctionalGroupsSequence", []),
        ]
        holders = [item for group in groups for kind in _GROUPS for item in group.get(kind, [])]
        found = (holder.get(name) for holder in (*holders, self.dataset))
        return next((value for value in found if value not in (None, "")), None)

    def numbers(self, name: str) -> Floats:
        value = self.tag(name)
        return np.atleast_1d(np.array([] if value is None else value, dtype=float))

    def stored(self) -> Array:
        """Its pixels as the file has them."""
        from pydicom import uid
        from pydicom.pixels.utils import pixel_array

        meta = self.dataset.file_meta
        syntax = meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian).value
        try:
            return pixel_array(self.dataset, index=self.number, decoding_plugin=plugin_for(syntax))
        except NotImplementedError:
            name = syntax.name if syntax.is_transfer_syntax else "a private format"
            raise Unreadable(f"is compressed as {name}; export it uncompressed") from None


def datasets_of(files: Sequence[Upload]) -> list[Any]:
    import pydicom

    check_bytes(sum(map(_unpacked_size, files)))
    return [pydicom.dcmread(io.BytesIO(file.data), force=True) for file in files]


def is_outline(dataset: Any) -> bool:
    return dataset.get("Modality") in ("SEG", "RTSTRUCT") or "ROIContourSequence" in dataset


def frames_of(datasets: Sequence[Any]) -> list[Frame]:
    if len({(one.Rows, one.Columns) for one in datasets}) > 1:
        raise Unreadable("holds slices of different sizes")
    counts = [int(one.get("NumberOfFrames") or 1) for one in datasets]
    check_pixels(sum(counts), datasets[0].Rows, datasets[0].Columns)
    return [
        Frame(one, n) for one, count in zip(datasets, counts, strict=True) for n in range(count)
    ]


def read_dicom(datasets: Sequence[Any], as_mask: bool, pixels: bool = True) -> Image:
    """A segmentation that was filed with the series is passed over."""
    pictures = [one for one in datasets if "Rows" in one and not is_outline(one)]
    if not pictures:
        outline = any(map(is_outline, datasets))
        raise Unreadable("is a mask, where a scan is needed" if outline else "holds no picture")
    if len(series := {one.get("SeriesInstanceUID") for one in pictures}) > 1:
        raise Unreadable(f"holds {len(series)} series, where one is needed")
    frames, gap = _in_order(frames_of(pictures))

    first, middle = frames[0], frames[len(frames) // 2]
    within = pixel_spacing(first)
    spacing = (gap, *within) if within else ()
    geometry: dict[str, Any] = {"spacing": spacing, "affine": affine_of(frames, spacing)}
    geometry["space"] = str(first.dataset.get("FrameOfReferenceUID") or "")
    if not pixels:
        shape = len(frames), first.dataset.Rows, first.dataset.Columns
        return Image(np.broadcast_to(0, shape), **geometry)
    pages = [_values(frame, as_mask) for frame in frames]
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


def _unpacked_size(file: Upload) -> int:
    """pydicom inflates a deflated file whole, so it is first counted piece by piece."""
    from pydicom import filereader, uid

    stream = io.BytesIO(file.data)
    filereader.read_preamble(stream, force=True)
    meta = filereader.read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
        return len(file.data)
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while piece := stream.read(2**14):
        check_bytes(size := size + len(inflater.decompress(piece)))
    return size


def _in_order(frames: list[Frame]) -> tuple[list[Frame], float]:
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


def pixel_spacing(frame: Frame) -> tuple[float, ...]:
    """In the patient: between rows, then between columns.

    An X-ray's spacing is the detector's unless it was calibrated (PS3.3 10.7.1.1).
    """
    stated, detector = frame.numbers("PixelSpacing"), frame.numbers("ImagerPixelSpacing")
    same = stated.shape == detector.shape and np.allclose(stated, detector, rtol=1e-3)
    found = [] if same and not frame.tag("PixelSpacingCalibrationType") else [stated]
    found += [detector / _magnification(frame)]
    found += [
        10 * np.abs([region.PhysicalDeltaY, region.PhysicalDeltaX])
        for region in frame.dataset.get("SequenceOfUltrasoundRegions", [])
        if region.get("PhysicalUnitsXDirection") == _CENTIMETRES
        if region.get("PhysicalUnitsYDirection") == _CENTIMETRES
    ]
    return next((tuple(one.tolist()) for one in found if len(one) == 2 and one.min() > 0), ())


def _magnification(frame: Frame) -> float:
    factor = frame.tag("EstimatedRadiographicMagnificationFactor")
    far, near = (frame.tag(f"DistanceSourceTo{end}") for end in ("Detector", "Patient"))
    return max(float(factor or (far / near if far and near else 1)), 1.0)


def affine_of(frames: list[Frame], spacing: tuple[float, ...]) -> Floats | None:
    axes, origin = (frames[0].numbers(f"Image{tag}Patient") for tag in ("Orientation", "Position"))
    if len(axes) != 6 or len(origin) != 3 or not spacing:
        return None
    directions = np.column_stack([np.cross(axes[:3], axes[3:]), axes[3:], axes[:3]])
    if abs(np.linalg.det(directions)) < 0.5:
        return None
    affine = np.vstack([np.column_stack([directions * spacing, origin]), [0, 0, 0, 1]])
    last = frames[-1].numbers("ImagePositionPatient")
    if len(last) == 3 and (last != origin).any():  # a tilted gantry shifts each slice in its plane
        affine[:3, 0] = (last - origin) / (len(frames) - 1)
    return LEFT_BACK @ affine


def _values(frame: Frame, as_mask: bool) -> Array:
    from pydicom.pixels.processing import apply_color_lut, apply_modality_lut

    dataset, stored = frame.dataset, frame.stored()
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        stored = apply_color_lut(stored, dataset)[..., :3]
    if stored.ndim == 3:
        return stored if stored.itemsize == 1 else (stored >> 8).astype(np.uint8)
    if dataset.get("ModalityLUTSequence"):
        values = apply_modality_lut(stored, dataset).astype(np.float32)
    else:
        values = _rescaled(frame, stored)
    if not as_mask:
        values[_padding(frame, stored)] = np.nan
    return values


def _padding(frame: Frame, stored: Array) -> Array:
    """What only fills the picture out to a rectangle, by its stored value (PS3.3 C.7.5.1.1.2)."""
    ends = [frame.tag(name) for name in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    if ends[0] is None:
        return np.zeros(stored.shape, bool)
    given = [
        int.from_bytes(e, "little") if isinstance(e, bytes) else e for e in ends if e is not None
    ]
    limits = np.array(given).astype(stored.dtype)  # writers mix up signed and unsigned
    return (stored >= limits.min()) & (stored <= limits.max())


def _rescaled(frame: Frame, stored: Array) -> Array:
    slope, intercept = frame.tag("RescaleSlope") or 1, frame.tag("RescaleIntercept") or 0
    return stored.astype(np.float32) * float(slope) + float(intercept)


def _window(frame: Frame) -> tuple[float, ...]:
    """The first of the file's windows, by the linear rule of DICOM PS3.3 C.11.2.1.2."""
    centres, widths = frame.numbers("WindowCenter"), frame.numbers("WindowWidth")
    if not (len(centres) and len(widths) and widths[0] > 1):
        return (0, 255) if frame.dataset.BitsStored == 8 and not frame.tag("RescaleSlope") else ()
    low = float(centres[0] - widths[0] / 2)
    return low, low + float(widths[0]) - 1
