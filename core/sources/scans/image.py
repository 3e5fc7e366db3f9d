"""A picture or a volume in memory."""

import math
from dataclasses import dataclass, replace

import numpy as np

from casekin.arrays import Array, Bools, Floats
from casekin.tables.folders import MAX_SCAN_BYTES, Unreadable

MAX_PIXELS = 80_000_000
MAX_VOXELS = 300_000_000
MOST_LABELS = 32
# From slices, rows and columns to NIfTI's axes: up the body, to the back, to the patient's left.
_UPRIGHT = np.array([[2, 1], [1, -1], [0, -1]])


@dataclass(frozen=True, eq=False)
class Image:
    values: Array
    """Slices by rows by columns, in the scan's own units. Higher is brighter, NaN is padding."""
    spacing: tuple[float, ...] = ()
    """Millimetres along each of the three axes; empty if the file does not say."""
    window: tuple[float, ...] = ()
    """The values that show as black and as white; empty if the file does not say."""
    colour: Array | None = None
    """Rows by columns by red, green and blue, for a picture that is not grey."""
    affine: Floats | None = None
    """From slice, row and column to millimetres right, forward and up."""
    space: str = ""
    """DICOM's name for the coordinates of ``affine``, which a mask has to share."""

    @property
    def flat(self) -> bool:
        return len(self.values) == 1

    @property
    def steps(self) -> tuple[float, ...]:
        """``spacing``, or else pixels."""
        return self.spacing or (1.0, 1.0, 1.0)

    @property
    def size(self) -> str:
        return " × ".join(map(str, self.values.shape[: 0 if self.flat else None : -1]))

    def turned(self, to: Array) -> "Image":
        """With its axes swapped and flipped to the orientation ``to``. Nothing is resampled."""
        from nibabel import orientations

        turn = orientations.ornt_transform(orientations.io_orientation(self.affine), to)
        steps = tuple(self.steps[axis] for axis in np.argsort(turn[:, 0]))
        return replace(
            self,
            values=orientations.apply_orientation(self.values, turn),
            spacing=steps if self.spacing else (),
            affine=self.affine @ orientations.inv_ornt_aff(turn, self.values.shape),
        )

    def upright(self) -> "Image":
        """A volume in axial slices, as radiologists see them, however it was stored."""
        return self if self.flat or self.affine is None else self.turned(_UPRIGHT)


def check_pixels(*shape: int) -> None:
    """Called with what a header says, before anything is unpacked."""
    if math.prod(shape[-2:]) > MAX_PIXELS or math.prod(shape) > MAX_VOXELS:
        raise Unreadable(
            f"is too large ({' × '.join(map(str, shape[::-1]))}; the limit is "
            f"{MAX_PIXELS // 10**6} million pixels a slice, {MAX_VOXELS // 10**6} million in all)"
        )


def check_bytes(count: int) -> None:
    if count > MAX_SCAN_BYTES:
        raise Unreadable(f"unpacks to more than the limit of {MAX_SCAN_BYTES // 2**30} GB")


def from_colour(colour: Array) -> Image:
    """Brightness as in ITU-R BT.601. A grey picture that was saved in colour stays grey."""
    if (colour[..., :1] == colour).all():
        return Image(colour[None, ..., 0], window=(0, 255))
    grey = colour @ np.array([0.299, 0.587, 0.114], np.float32)
    return Image(grey[None], window=(0, 255), colour=colour)


def region_of(mask: Image, soft: bool = False) -> Bools:
    """All that is not zero. Soft edges, as from compression or a model's chances, are cut at half.

    In a scan that was given as a mask, most of what is not black is grey.
    """
    marked = mask.values[mask.values > 0]
    top, some = marked.max(initial=0), marked[:: 1 + len(marked) // 1_000_000]
    if shaded := len(np.unique(some)) > MOST_LABELS:
        grey, white = np.histogram(some / top, [0.1, 0.9, 1])[0]
        if grey > white:
            raise Unreadable("has many shades of grey, as a scan has")
    return mask.values > (top / 2 if soft or shaded else 0)
