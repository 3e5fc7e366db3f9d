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


def dataset(**tags):
    data = pydicom.Dataset()
    for tag, value in tags.items():
        setattr(data, tag, value)
    return data


def saved(name, data):
    data.save_as(file := io.BytesIO(), enforce_file_format=True)
    return Upload(name, file.getvalue())


def dicom(name, pixels, photometric="MONOCHROME2", **tags):
    data = dataset(SOPClassUID=uid.CTImageStorage, SeriesInstanceUID="1.2.3")
    data.PatientName, data.PatientID = "Zebedee^Quaglia", "MRN-77120"
    kind = np.int16 if pixels.min() < 0 else np.uint16
    data.set_pixel_data(np.ascontiguousarray(pixels, kind), photometric, 12)
    for tag, value in tags.items():
        setattr(data, tag, value)
    return saved(name, data)


def segmentation(frames, spacing=(1.0, 0.5), **tags):
    """Each frame is its position, its segment's number and its pixels."""
    data = dataset(SOPClassUID=uid.SegmentationStorage, Modality="SEG")
    pixels = np.array([frame[2] for frame in frames], np.uint8)
    data.set_pixel_data(pixels if len(pixels) > 1 else pixels[0], "MONOCHROME2", 8)
    if "SegmentationType" not in tags:
        data.BitsAllocated, data.BitsStored, data.HighBit = 1, 1, 0
        data.PixelData = pydicom.pixels.pack_bits(pixels.ravel())
    data.SharedFunctionalGroupsSequence = [
        dataset(
            PlaneOrientationSequence=[dataset(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
            PixelMeasuresSequence=[dataset(PixelSpacing=list(spacing))],
        )
    ]
    data.PerFrameFunctionalGroupsSequence = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=list(position))],
            SegmentIdentificationSequence=[dataset(ReferencedSegmentNumber=number)],
        )
        for position, number, _ in frames
    ]
    data.update(dataset(**tags))
    return saved("seg.dcm", data)


def structure_set(**structures):
    """By name, rectangles as left, top, right, bottom and height, in millimetres."""
    data = dataset(SOPClassUID=uid.RTStructureSetStorage, SOPInstanceUID="1.2", Modality="RTSTRUCT")
    data.file_meta = pydicom.FileMetaDataset(dataset(TransferSyntaxUID=uid.ImplicitVRLittleEndian))
    data.StructureSetROISequence, data.ROIContourSequence = [], []
    for number, (name, rectangles) in enumerate(structures.items()):
        corners = ([a, b, z, c, b, z, c, d, z, a, d, z] for a, b, c, d, z in rectangles)
        drawn = [dataset(ContourGeometricType="CLOSED_PLANAR", ContourData=c) for c in corners]
        data.StructureSetROISequence.append(dataset(ROINumber=number, ROIName=name))
        data.ROIContourSequence.append(dataset(ReferencedROINumber=number, ContourSequence=drawn))
    return saved("rs.dcm", data)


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
