"""Tells what kind of scan some files hold, and reads its pixels and geometry, and nothing else."""

import gzip
import io
import logging
import math
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from casekin.sources.scans.dicom import datasets_of, is_dicom, is_outline, read_dicom
from casekin.sources.scans.image import Image, check_bytes, check_pixels, from_colour, region_of
from casekin.sources.scans.meshes import Mesh, is_mesh, read_mesh
from casekin.sources.scans.segmentations import read_outline
from casekin.tables.folders import Unreadable, loaded, members
from casekin.tables.upload import Upload

_FORMATS = ["PNG", "JPEG", "TIFF", "BMP"]
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}
_QUIET = threading.RLock()

# What these libraries log can quote a patient's name.
for _library in ("pydicom", "nibabel.global", "trimesh"):
    logging.getLogger(_library).disabled = True


def read_scan(files: Sequence[Upload], mask_of: Image | None = None) -> Image | Mesh:
    """Several files, or a zip of them, are the slices of one DICOM series."""
    files = _unzipped(files)
    with whatever_fails():
        if datasets := datasets_of(list(filter(is_dicom, files))):
            outlines = list(filter(is_outline, datasets))
            if mask_of is not None and len(outlines) > 1:
                raise Unreadable(f"holds {len(outlines)} segmentations, where one is needed")
            if mask_of is not None and outlines:
                return read_outline(outlines[0], mask_of)
            return read_dicom(datasets, mask_of is not None)
        if len(files) > 1:
            raise Unreadable("holds several files that are no DICOM series")
        (file,) = files
        if is_mesh(file):
            return read_mesh(file)
        return _nifti(file) if _is_nifti(file) else _picture(file, mask_of is not None)


def read_geometry(files: Sequence[Upload]) -> Image | None:
    """A scan with no pixels unpacked, upright; None in a format that gives no spacing."""
    files = _unzipped(files)
    with whatever_fails():
        if datasets := datasets_of(list(filter(is_dicom, files))):
            return read_dicom(datasets, as_mask=False, pixels=False).upright()
        return _nifti(files[0], pixels=False).upright() if _is_nifti(files[0]) else None


def _unzipped(files: Sequence[Upload]) -> Sequence[Upload]:
    if len(files) == 1 and files[0].data.startswith(b"PK\x03\x04"):
        return loaded(members(replace(files[0], name="scan.zip"))) or files
    return files


@contextmanager
def whatever_fails() -> Iterator[None]:
    """A decoder can fail in any way on a damaged file, and its words may quote the file."""
    import PIL.Image

    with _QUIET, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            yield
        except Unreadable:
            raise
        except (PIL.Image.DecompressionBombError, MemoryError):
            raise Unreadable("is too large") from None
        except PIL.UnidentifiedImageError:
            raise Unreadable("is not a PNG, JPEG, TIFF, DICOM, NIfTI, STL, PLY or OBJ") from None
        except Exception:
            raise Unreadable("is cut off or corrupt") from None


def _picture(file: Upload, as_mask: bool) -> Image:
    import PIL.Image
    import PIL.ImageOps

    with PIL.Image.open(io.BytesIO(file.data), formats=_FORMATS) as picture:
        check_pixels(picture.height, picture.width)
        pages, size = (
            getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1,
            picture.size,
        )
        stack: list[Image] = []
        for page in range(pages):
            picture.seek(page)
            if picture.size == size:  # any other is a thumbnail
                check_pixels(pages if stack else 1, picture.height, picture.width)
                one = _page(PIL.ImageOps.exif_transpose(picture), as_mask)
                stack.append(replace(one, colour=None) if stack else one)
        lossy = picture.format in ("JPEG", "MPO")
    image = stack[0]
    if len(stack) > 1:
        image = Image(np.concatenate([page.values for page in stack]), window=image.window)
    if as_mask and lossy:  # compression leaves faint specks around the outline
        return replace(image, values=region_of(image, soft=True))
    return image


def _page(picture: Any, as_mask: bool) -> Image:
    if picture.mode in ("I", "F") or picture.mode.startswith("I;16"):
        return Image(np.asarray(picture)[None])
    if as_mask and picture.has_transparency_data:
        opaque = np.asarray(picture.convert("RGBA"))[..., 3] > 0
        if not opaque.all():  # drawn on a clear layer, in whatever colour
            return Image(opaque[None])
    if picture.mode in ("1", "L", "LA"):
        return Image(np.asarray(picture.convert("L"))[None], window=(0, 255))
    return from_colour(np.asarray(picture.convert("RGB")))


def _is_nifti(file: Upload) -> bool:
    return file.data[:2] == b"\x1f\x8b" or file.name.lower().endswith(".nii")


def _nifti(file: Upload, pixels: bool = True) -> Image:
    """The header is checked before anything else is unpacked, and its extensions are never read."""
    import nibabel

    stream: Any = io.BytesIO(file.data)
    stream = gzip.GzipFile(fileobj=stream) if file.data[:2] == b"\x1f\x8b" else stream
    start = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    kind: Any = nibabel.Nifti2Header if start[4:7] == b"n+2" else nibabel.Nifti1Header
    header = kind(start[: kind.sizeof_hdr])
    sides, stored = header.get_data_shape(), header.get_data_dtype()
    if math.prod(sides[3:]) > 1:
        raise Unreadable(f"holds {math.prod(sides[3:])} volumes, where one is needed")
    shape = (*sides, 1)[2::-1] if len(sides) > 1 else (1, 1, *sides)
    check_pixels(*shape)
    offset = max(header.get_data_offset(), header.single_vox_offset)
    check_bytes(offset + math.prod(shape) * stored.itemsize)
    scale = _MILLIMETRES.get(header.get_xyzt_units()[0], 1.0)
    affine = np.diag([scale, scale, scale, 1]) @ header.get_best_affine()[:, [2, 1, 0, 3]]
    spacing = tuple(np.linalg.norm(affine[:3, :3], axis=0).tolist())
    if stored.kind not in "biuf" or not min(spacing) > 0:
        raise Unreadable("holds no grey values with a spacing")
    values = np.broadcast_to(0, shape)
    if pixels:
        slope, intercept = header.get_slope_inter()
        scaled = slope is not None and (slope, intercept) != (1, 0)
        values = np.empty(
            shape, np.float32 if scaled or stored.itemsize > 4 else stored.newbyteorder("=")
        )
        stream.seek(offset)
        for page in values:
            read = np.frombuffer(stream.read(page.size * stored.itemsize), stored)
            page[:] = (read * slope + intercept if scaled else read).reshape(page.shape)
    placed = header["sform_code"] or header["qform_code"]
    return Image(values, spacing, affine=affine if placed else None)
