"""The small picture that is kept of a scan, in place of the scan."""

import base64
import hashlib
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from casekin.arrays import Array, Bools, Floats
from casekin.sources.scans.image import Image
from casekin.sources.scans.shelf import fetch, shelve

if TYPE_CHECKING:
    import PIL.Image

SIDE = 384
_QUALITY, _WHOLE_QUALITY = 70, 92
_PREFIX = "data:image/jpeg;base64,"
_MOST_OUTLINES = 20


@dataclass(frozen=True)
class Preview:
    """With a ``problem`` the view is blank, though there may be a picture."""

    picture: str = ""
    """A JPEG in base 64. It is drawn from the pixels, so it holds none of the file's tags."""
    size: tuple[int, ...] = ()
    """Its width and height."""
    outlines: tuple[tuple[float, ...], ...] = ()
    """Each is x, y, x, y and so on, as shares of the width and the height."""
    shape: tuple[int, ...] = ()
    """The scan's slices, rows and columns. A mesh has none."""
    spacing: tuple[float, ...] = ()
    window: tuple[float, ...] = ()
    slice: int = 0
    unboxed: str = ""
    """Where the outline is a box that the user dragged: all that it took the place of."""
    problem: str = ""
    shelved: str = ""
    """In a ``stub``, the key to the whole preview on the shelf."""

    @property
    def text(self) -> str:
        return json.dumps({k: v for k, v in vars(self).items() if v}, separators=(",", ":"))

    @classmethod
    def of(cls, text: str | None) -> "Preview":
        """Whole, also from the text of a ``stub``."""
        fields = json.loads(whole_of(text) or "{}")
        fields["outlines"] = [tuple(line) for line in fields.get("outlines", ())]
        fields |= {name: tuple(v) for name, v in fields.items() if isinstance(v, list)}
        return cls(**fields)

    def stub(self) -> "Preview":
        """What stays in memory: the problem, and a digest in place of the picture."""
        if self.shelved or not self.picture or not (key := shelve(self.text)):
            return self
        mark = hashlib.sha256(self.picture.encode()).hexdigest()[:32]
        return Preview(mark, problem=self.problem, shelved=key)

    @property
    def address(self) -> str:
        """For a browser. It can only ever be a picture, whatever a project file holds."""
        return _PREFIX + base64.b64encode(base64.b64decode(self.picture)).decode()

    @property
    def caption(self) -> str:
        volume = self.shape and self.shape[0] > 1
        return f"slice {self.slice + 1} of {self.shape[0]}" if volume else ""

    def with_problem(self, problem: str) -> "Preview":
        return replace(self, problem=problem)

    def opened(self) -> "PIL.Image.Image":
        import PIL.Image

        return PIL.Image.open(io.BytesIO(base64.b64decode(self.picture)), formats=["JPEG"])


def stub_of(text: str | None) -> str | None:
    """A preview's text as that of its stub."""
    return Preview.of(text).stub().text if text and '"shelved":' not in text else text


def whole_of(text: str | None) -> str | None:
    return fetch(json.loads(text)["shelved"]) if text and '"shelved":' in text else text


def shown_slice(scan: Image, region: Bools | None) -> int:
    """The one with most of the region, or else the middle one."""
    return len(scan.values) // 2 if region is None else int(region.sum(axis=(1, 2)).argmax())


def window_of(scan: Image, place: int) -> tuple[float, ...]:
    if scan.window:
        return scan.window
    values = scan.values[place]
    values = values[np.isfinite(values)].astype(float)
    low, high = np.percentile(values, [0.5, 99.5]).tolist() if len(values) else (0, 0)
    if high <= low and len(values):
        low, high = float(values.min()), float(values.max())
    return low, high if high > low else low + 1


def picture_of(scan: Image, place: int, window: tuple[float, ...]) -> "PIL.Image.Image":
    import PIL.Image

    if scan.colour is not None:
        return PIL.Image.fromarray(scan.colour)
    values, (low, high) = scan.values[place], window
    if values.dtype != np.uint8 or window != (0, 255):
        shares = np.nan_to_num((values.astype(np.float32) - low) / (high - low))
        values = np.rint(255 * shares.clip(0, 1)).astype(np.uint8)
    return PIL.Image.fromarray(values)


def preview_of(scan: Image, place: int, lines: Sequence[Floats] = ()) -> Preview:
    """Of the slice ``place``, with ``lines`` of rows and columns as its outlines."""
    import PIL.Image

    window = window_of(scan, place)
    picture = picture_of(scan, place, window)
    sides = np.array(picture.size) * scan.steps[:0:-1]
    size = np.rint(sides * min(SIDE, max(picture.size)) / sides.max()).clip(1).astype(int).tolist()
    whole = tuple(size) == picture.size
    picture = picture.resize(size, PIL.Image.Resampling.BILINEAR)
    shares = _as_shares(lines, scan.values.shape[1:])
    text = as_jpeg(picture, _WHOLE_QUALITY if whole else _QUALITY)
    return Preview(text, picture.size, shares, scan.values.shape, scan.spacing, window, place)


def as_jpeg(picture: "PIL.Image.Image", quality: int = _QUALITY) -> str:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=quality)
    return base64.b64encode(file.getvalue()).decode()


def _as_shares(lines: Sequence[Floats], shape: tuple[int, ...]) -> tuple[tuple[float, ...], ...]:
    longest = sorted(lines, key=len, reverse=True)[:_MOST_OUTLINES]

    def thinned(line: Array) -> tuple[float, ...]:
        points = np.vstack([line[: -1 : 1 + len(line) // 120], line[-1:]])
        return tuple(((points + 0.5) / shape)[:, ::-1].round(3).ravel().tolist())

    return tuple(map(thinned, longest))
