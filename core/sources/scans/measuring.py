"""From one scan, with its mask if there is one, to all that is kept of it."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from casekin.arrays import Bools, Floats
from casekin.cases.derived.encoded import APPEARANCE, Grids
from casekin.pretrained import Pretrained
from casekin.sources.scans import intensity, shape
from casekin.sources.scans.encoders import image_encoder, written
from casekin.sources.scans.image import Image, from_colour
from casekin.sources.scans.masks import outlined
from casekin.sources.scans.meshes import Mesh, drawn
from casekin.sources.scans.previews import (
    SIDE,
    Preview,
    as_jpeg,
    picture_of,
    preview_of,
    shown_slice,
)
from casekin.sources.scans.reading import read_scan
from casekin.sources.scans.resampling import on_grid, too_coarse
from casekin.sources.scans.shape import Measures
from casekin.tables.folders import Unreadable
from casekin.tables.upload import Upload

if TYPE_CHECKING:
    import PIL.Image

IN_PIXELS = " in pixels"
_AROUND = 0.25  # of the region's longer side, which an encoder sees on each side of it
_SIZES = ("area", "maximum 2D diameter", "major axis length", "minor axis length")


class BadMask(Unreadable):
    def __init__(self, text: str, preview: Preview) -> None:
        super().__init__(text)
        self.preview = preview


@dataclass(frozen=True)
class Measured:
    values: dict[str, float | str] = field(default_factory=dict)
    """By the measure's name, and an encoder's vector as ``APPEARANCE``."""
    preview: Preview = field(default_factory=Preview)
    absent: bool = False
    """Whether its scan or its mask was named, but not found."""


def measure(
    files: Sequence[Upload],
    masks: Sequence[Upload] | Unreadable | None,
    model: Pretrained | None,
    grids: Grids = (),
) -> Measured:
    """With no ``masks`` the whole scan counts: by its measures, or else by ``model`` alone."""
    scan = read_scan(files)
    if isinstance(scan, Mesh):
        side = as_jpeg(drawn(scan, SIDE))
        with np.errstate(all="ignore"):
            return Measured(_finite(shape.mesh_shape(scan)), Preview(side, (SIDE, SIDE)))
    if min(scan.values.shape[1:]) < 2 and scan.flat:
        raise Unreadable("is only one pixel wide")
    scan, region = (scan.upright(), None) if masks is None else _with_mask(scan, masks)
    place = shown_slice(scan, region)
    lines = [] if region is None else shape.outlines(region[place])
    preview = preview_of(scan, place, lines)

    def measures() -> dict[str, float | str]:
        with np.errstate(all="ignore"):
            return _finite(_measures(scan, region, grids, lines))

    if model is None:
        return Measured(measures(), preview)
    picture = picture_of(scan, preview.slice, preview.window)
    if region is None:
        return Measured({APPEARANCE: _appearance(model, picture, None)}, preview)
    with ThreadPoolExecutor(1) as beside:
        measured = beside.submit(measures)
        appearance = _appearance(model, picture, region[preview.slice])
    return Measured(measured.result() | {APPEARANCE: appearance}, preview)


def measure_box(
    preview: Preview, box: Sequence[float], model: Pretrained | None, grids: Grids = ()
) -> Measured:
    """``box`` is left, top, right and bottom, as shares of the preview, which stands for the scan.

    The oval in the box is the region. It has a size but no form of its own, and a preview that
    was shrunk no longer has the scan's texture, so those measures are left out.
    """
    count, rows, columns = preview.shape
    left, top, right, bottom = box
    shrink = max(1.0, max(rows, columns) / 2048)
    rows, columns = round(rows / shrink), round(columns / shrink)
    picture = preview.opened().resize((columns, rows))
    y, x = np.ogrid[0.5:rows, 0.5:columns]
    across = (2 * x / columns - left - right) / (right - left)
    region = across**2 + ((2 * y / rows - top - bottom) / (bottom - top)) ** 2 <= 1
    if region.sum() < 9:
        raise Unreadable("is too small")

    pixels, (low, high) = np.asarray(picture), preview.window
    scan = (
        from_colour(pixels) if pixels.ndim == 3 else Image(low + pixels[None] / 255 * (high - low))
    )
    steps = tuple(step * shrink for step in preview.spacing or (1, 1, 1))
    sizes = {name: v for name, v in shape.flat_shape(region, steps[1:]).items() if name in _SIZES}
    measures = _named(sizes, bool(preview.spacing)) if count == 1 else {}
    whole = count == 1 and preview.size == preview.shape[:0:-1]
    whole = whole and not too_coarse(preview.shape, preview.spacing, grids)
    scan = replace(scan, spacing=steps)
    measures |= _colour(scan, region[None])
    values = _finite(
        measures
        | _looks(
            *on_grid(scan, region[None], grids if whole and preview.spacing else ()), texture=whole
        )
    )
    if model:
        values[APPEARANCE] = _appearance(model, picture, region)
    outline = (left, top, right, top, right, bottom, left, bottom, left, top)
    turn = np.linspace(0, 2 * np.pi, 41)
    oval = np.array([left + right, top + bottom]) / 2
    oval = oval + np.column_stack([np.cos(turn), np.sin(turn)]) * (right - left, bottom - top) / 2
    outlines = outline, tuple(oval.round(3).ravel().tolist())
    return Measured(values, replace(preview, outlines=outlines, problem=""))


def unit_of(name: str) -> str:
    return {3: "mm³", 2: "mm²", 1: "mm", -1: "1/mm", 0: ""}[shape.POWERS.get(name, 0)]


def _with_mask(scan: Image, masks: Sequence[Upload] | Unreadable) -> tuple[Image, Bools]:
    try:
        if isinstance(masks, Unreadable):
            raise Unreadable(masks.text)
        mask = read_scan(masks, mask_of=scan)
        if isinstance(mask, Mesh):
            raise Unreadable("is a mesh, where an image is needed")
        return outlined(scan, mask)
    except Unreadable as error:
        scan = scan.upright()
        raise BadMask(error.text, preview_of(scan, shown_slice(scan, None))) from None


def _measures(scan: Image, region: Bools | None, grids: Grids, lines: Sequence[Floats]) -> Measures:
    """``lines`` are the outlines of the region on the scan as it came."""
    even, part = on_grid(scan, region, grids)
    texture = not too_coarse(scan.values.shape, scan.spacing, grids)
    measures = _looks(even, part, texture) | _colour(scan, region)
    if part is not None and even.flat == scan.flat:
        return measures | _shape(even, part, lines if even is scan else ())
    return measures if region is None else measures | _shape(scan, region, lines)


def _shape(scan: Image, region: Bools, lines: Sequence[Floats]) -> Measures:
    if scan.flat:
        return _named(shape.flat_shape(region[0], scan.steps[1:], lines), bool(scan.spacing))
    return _named(shape.solid_shape(region, scan.steps), bool(scan.spacing))


def _named(measures: Measures, in_millimetres: bool) -> Measures:
    """A size in pixels has a name of its own, so that it is never compared with millimetres."""
    suffix = "" if in_millimetres else IN_PIXELS
    return {name + suffix * (name in shape.POWERS): value for name, value in measures.items()}


def _looks(scan: Image, region: Bools | None, texture: bool = True) -> Measures:
    known = np.isfinite(scan.values)
    inside = known if region is None else known & region
    if not inside.any():
        raise Unreadable("holds no values")
    measures = intensity.statistics(scan.values[inside])
    if texture:
        box = shape.bounds(inside)
        measures |= intensity.texture(intensity.discretised(scan.values[box], inside[box]))
    if region is not None:
        measures |= intensity.margin(scan.values, inside, scan.steps)
    return measures


def _colour(scan: Image, region: Bools | None) -> Measures:
    if scan.colour is None:
        return {}
    inside = scan.colour.reshape(-1, 3) if region is None else scan.colour[region[0]]
    red, green, blue = inside.mean(axis=0)
    return {"red against green": red - green, "yellow against blue": (red + green) / 2 - blue}


def _appearance(model: Pretrained, picture: "PIL.Image.Image", region: Bools | None) -> str:
    if region is not None:
        longer = max(side.stop - side.start for side in shape.bounds(region))
        rows, columns = shape.bounds(region, round(_AROUND * longer))
        right, bottom = min(columns.stop, picture.width), min(rows.stop, picture.height)
        picture = picture.crop((columns.start, rows.start, right, bottom))
    encoder = image_encoder(model)
    return written(encoder([encoder.fitted(picture)])[0])


def _finite(measures: Measures) -> dict[str, float | str]:
    """To ten digits, as the last ones differ between processors."""
    return {name: float(f"{v:.10g}") for name, v in measures.items() if math.isfinite(v)}
