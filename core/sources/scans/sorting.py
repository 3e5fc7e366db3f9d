"""Sorts the files that were dropped for one patient into a scan and its mask."""

import io
import re
import zipfile
from collections.abc import Sequence

import numpy as np

from casekin.errors import CasekinError
from casekin.sources.scans.dicom import datasets_of, is_dicom, is_outline
from casekin.sources.scans.image import MOST_LABELS, Image
from casekin.sources.scans.reading import read_scan, whatever_fails
from casekin.tables.folders import Unreadable
from casekin.tables.text import quoted
from casekin.tables.upload import Upload

MASK_NAME = re.compile(r"mask|seg|label|outline|contour|(?<![a-z])(?:roi|gt(?![a-z]))", re.I)


def scan_and_mask(files: Sequence[Upload]) -> tuple[Upload, Upload | None]:
    """A mask is told by being a DICOM segmentation, by having few values, or else by its name."""
    outlines = [file for file in files if _is_outline(file)]
    rest = [file for file in files if file not in outlines]
    slices = [file for file in rest if is_dicom(file)]
    others = [file for file in rest if not is_dicom(file) and file.name.upper() != "DICOMDIR"]
    groups = [*([bundled(slices)] if slices else []), *others]
    if len(groups) == 1 and len(outlines) < 2:
        return groups[0], next(iter(outlines), None)
    if len(files) == 1:
        return files[0], None
    if len(groups) == 2 and not outlines:
        for is_mask in (_has_few_values, lambda file: bool(MASK_NAME.search(file.name))):
            first, second = map(is_mask, groups)
            if first != second:
                return groups[first], groups[second]
    raise CasekinError(
        f"{quoted([file.name for file in files])} are not one scan, or a scan and its mask. Give "
        "one file or the slices of one DICOM series, and any mask in its own field."
    )


def bundled(files: Sequence[Upload]) -> Upload:
    """The one file, or the slices of a series as one, under a name that the user will know."""
    if len(files) == 1:
        return files[0]
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for place, file in enumerate(files):
            archive.writestr(f"{place}/{file.name}", file.data)
    return Upload(f"{files[0].name} and {len(files) - 1} more", data.getvalue())


def _is_outline(file: Upload) -> bool:
    try:
        with whatever_fails():
            return is_dicom(file) and is_outline(datasets_of([file])[0])
    except Unreadable:
        return False


def _has_few_values(file: Upload) -> bool:
    try:
        scan = read_scan([file])
    except Unreadable:
        return False
    if not isinstance(scan, Image):
        return False
    return len(np.unique(scan.values.flat[:: 1 + scan.values.size // 1_000_000])) <= MOST_LABELS
