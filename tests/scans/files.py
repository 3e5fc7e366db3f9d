"""Synthetic scans, as files in each format."""

import io
import zipfile

import nibabel
import numpy as np
import PIL.Image
import pydicom
from pydicom import uid

from casekin.tables.upload import Upload


def picture(name, pixels, **options):
    file = io.BytesIO()
    file.name = name
    PIL.Image.fromarray(pixels).save(file, **options)
    return Upload(name, file.getvalue())


def nifti(name, values, affine):
    """``values`` are by x, y and z."""
    return Upload(name, nibabel.Nifti1Image(values, affine).to_bytes())


def dicom(name, pixels, photometric="MONOCHROME2", **tags):
    data = pydicom.Dataset()
    data.SOPClassUID, data.SeriesInstanceUID = uid.CTImageStorage, "1.2.3"
    data.PatientName, data.PatientID = "Zebedee^Quaglia", "MRN-77120"
    data.set_pixel_data(np.ascontiguousarray(pixels, np.uint16), photometric, 12)
    for tag, value in tags.items():
        setattr(data, tag, value)
    data.save_as(file := io.BytesIO(), enforce_file_format=True)
    return Upload(name, file.getvalue())


def series(volume, spacing=(3.0, 1.0, 0.5), **tags):
    """Axial slices, under names that run against their order."""
    return [
        dicom(
            f"IM{len(volume) - place:03}",
            pixels,
            PixelSpacing=list(spacing[1:]),
            ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
            ImagePositionPatient=[0, 0, place * spacing[0]],
            **tags,
        )
        for place, pixels in enumerate(volume)
    ][::-1]


def zipped(name, files, folder=""):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for file in files:
            archive.writestr(folder + file.name, file.data)
    return Upload(name, data.getvalue())


def written(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        (folder / file.name).write_bytes(file.data)
    return folder / files[0].name
