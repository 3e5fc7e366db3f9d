"""Tells what kind of scan some files hold, and reads its pixels and geometry, and nothing else."""

import gzip
import io
import logging
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from casekin.sources.scans.dicom import is_dicom, read_dicom
from casekin.sources.scans.image import Image, check_pixels, from_colour, region_of
from casekin.sources.scans.meshes import Mesh, is_mesh, read_mesh
from casekin.tables.folders import Unreadable, loaded, members
from casekin.tables.upload import Upload

_FORMATS = ["PNG", "JPEG", "TIFF", "BMP"]
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}
_QUIET = threading.RLock()

# What these libraries log can quote a patient's name.
for _library in ("pydicom", "nibabel.global", "trimesh"):
    logging.getLogger(_library).disabled = True


def read_scan(files: Sequence[Upload], as_mask: bool = False) -> Image | Mesh:
    """Several files, or a zip of them, are the slices of one DICOM series."""
    if len(files) == 1 and (inner := members(files[0])):
        files = loaded(inner)
    with _whatever_fails():
        if slices := [file for file in files if is_dicom(file)]:
            return read_dicom(slices, as_mask)
        if len(files) > 1:
            raise Unreadable("is a folder, but holds no DICOM series")
        (file,) = files
        if is_mesh(file):
            return read_mesh(file)
        if file.data[:2] == b"\x1f\x8b" or file.name.lower().endswith(".nii"):
            return _nifti(file)
        return _picture(file, as_mask)


@contextmanager
def _whatever_fails() -> Iterator[None]:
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
                stack.append(_page(PIL.ImageOps.exif_transpose(picture), as_mask))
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


def _nifti(file: Upload) -> Image:
    import nibabel

    stream: Any = io.BytesIO(file.data)
    stream = gzip.GzipFile(fileobj=stream) if file.data[:2] == b"\x1f\x8b" else stream
    second = stream.read(8)[4:7] == b"n+2"
    stream.seek(0)
    image: Any = (nibabel.Nifti2Image if second else nibabel.Nifti1Image).from_stream(stream)
    shape = (*image.shape, 1)[:3]
    if np.prod(image.shape[3:]) > 1:
        raise Unreadable(f"holds {np.prod(image.shape[3:])} volumes, where one is needed")
    check_pixels(*shape[::-1])
    values = np.asanyarray(image.dataobj).reshape(shape).T
    scale = _MILLIMETRES.get(image.header.get_xyzt_units()[0], 1.0)
    affine = np.diag([scale, scale, scale, 1]) @ image.affine[:, [2, 1, 0, 3]]
    spacing = tuple(np.linalg.norm(affine[:3, :3], axis=0).tolist())
    placed = image.header["sform_code"] or image.header["qform_code"]
    if values.dtype.kind not in "biuf" or not min(spacing) > 0:
        raise Unreadable("holds no grey values with a spacing")
    return Image(values, spacing, affine=affine if placed else None)
