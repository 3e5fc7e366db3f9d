"""Scans and masks as archives and planning systems keep them."""

import gzip
import io
import tracemalloc

import imagecodecs
import nibabel
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from casekin.errors import CasekinError
from casekin.sources.scans import image
from casekin.sources.scans.masks import outlined
from casekin.sources.scans.measuring import measure
from casekin.sources.scans.reading import read_scan
from casekin.sources.scans.sorting import scan_and_mask
from casekin.tables.folders import Unreadable
from casekin.tables.upload import Upload
from tests.scans.files import (
    dataset,
    dicom,
    nifti,
    picture,
    saved,
    segmentation,
    series,
    structure_set,
)

VOLUME = np.random.default_rng(0).integers(10, 1000, (8, 12, 16))
SERIES = series(VOLUME)
REGION = np.zeros(VOLUME.shape, bool)
REGION[[1, 4, 6], 2:7, 3:12] = True


def laid(mask, files=SERIES):
    scan = read_scan(files)
    return outlined(scan, read_scan([mask], scan))[1]


@pytest.mark.parametrize(
    ("fill", "tags"),
    [
        (0, {"PixelPaddingValue": 0}),
        (-2000, {"PixelPaddingValue": -2000, "RescaleIntercept": 0}),
        (4000, {"PixelPaddingValue": 4095, "PixelPaddingRangeLimit": 3900}),
    ],
)
@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
def test_padding_is_no_tissue(fill, tags, photometric):
    padded = dicom("a", np.pad(VOLUME[0], 5, constant_values=fill), photometric, **tags)
    bare = dicom("b", VOLUME[0], photometric, PixelRepresentation=int(fill < 0))
    assert measure([padded], None, None).values == measure([bare], None, None).values


@pytest.mark.parametrize(
    ("tags", "spacing"),
    [
        ({}, 0.4),
        ({"EstimatedRadiographicMagnificationFactor": 2}, 0.2),
        ({"DistanceSourceToDetector": 1000, "DistanceSourceToPatient": 625}, 0.25),
        ({"EstimatedRadiographicMagnificationFactor": 2, "PixelSpacing": [0.4, 0.4]}, 0.2),
        ({"EstimatedRadiographicMagnificationFactor": 2, "PixelSpacing": [0.3, 0.3]}, 0.3),
    ],
)
def test_an_x_ray_is_measured_in_the_patient_and_not_at_the_detector(tags, spacing):
    scan = read_scan([dicom("a", VOLUME[0], ImagerPixelSpacing=[0.4, 0.4], **tags)])
    assert scan.spacing[1:] == pytest.approx((spacing, spacing))


def test_the_distances_of_a_ct_scanner_magnify_nothing():
    files = series(VOLUME, DistanceSourceToDetector=1000, DistanceSourceToPatient=500)
    assert read_scan(files).spacing == (3, 1, 0.5)


def compressed(pixels, syntax, encode):
    data = pydicom.dcmread(io.BytesIO(dicom("a", pixels).data))
    data.PixelData = encapsulate([bytes(encode((pixels & 0xFFF).astype(np.uint16)))])
    data["PixelData"].VR, data.file_meta.TransferSyntaxUID = "OB", syntax
    return saved("a.dcm", data)


def lossless(pixels):
    return imagecodecs.jpeg8_encode(pixels, lossless=True, predictor=1, bitspersample=12)


@pytest.mark.parametrize("shift", [0, -500])
@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLosslessSV1, lossless),
        (uid.JPEGLossless, lossless),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
    ],
)
def test_lossless_compression_gives_back_every_value(syntax, encode, shift):
    pixels = VOLUME[0] + shift
    assert (read_scan([compressed(pixels, syntax, encode)]).values == pixels).all()
    for damaged in (lambda p: encode(p)[:-60], lambda p: encode(np.tile(p, 2))):
        with pytest.raises(Unreadable, match="cut off or corrupt"):
            read_scan([compressed(pixels, syntax, damaged)])


def test_twelve_bit_jpeg_opens():
    file = compressed(
        3 * VOLUME[0],
        uid.JPEGExtended12Bit,
        lambda pixels: imagecodecs.jpeg8_encode(pixels, 100, bitspersample=12),
    )
    assert np.abs(read_scan([file]).values - 3 * VOLUME[0]).max() <= 3


def test_a_mask_on_any_grid_marks_the_same_place_in_the_body():
    chance = np.random.default_rng(0)
    for _ in range(30):
        before, finer = chance.integers(0, 4, 3), chance.integers(1, 4, 3)
        cut = chance.integers(0, 2, 3)
        values = np.pad(REGION.T[cut[0] :, cut[1] :, cut[2] :], [(n, 0) for n in before])
        steps = np.array([-0.5, -1, 3])
        origin = (cut - before - 0.5 + 0.5 / finer) * steps
        values = np.kron(values, np.ones(finer, np.uint8))
        made = nibabel.Nifti1Image(
            values, nibabel.affines.from_matvec(np.diag(steps / finer), origin)
        )
        turn = np.column_stack([chance.permutation(3), chance.choice([-1, 1], 3)])
        assert (laid(Upload("m.nii", made.as_reoriented(turn).to_bytes())) == REGION).all()


def test_a_mask_of_the_scans_size_that_is_shifted_by_less_than_a_slice_is_moved():
    affine = nibabel.affines.from_matvec(np.diag([-0.5, -1, 3]), [-1, 0, 0])
    assert (laid(nifti("m.nii", np.roll(REGION, -2, 2).T * np.uint8(1), affine)) == REGION).all()


def test_a_segmentation_may_leave_out_any_empty_frames_and_hold_several_segments():
    chance = np.random.default_rng(0)
    for _ in range(12):
        parts = chance.random((2, *VOLUME.shape)) < 0.1
        parts &= (chance.random((2, 8, 1, 1)) < 0.3) | (np.arange(8) == 3)[:, None, None]
        frames = [
            ((0, 0, 3 * z), n + 1, parts[n, z]) for n, z in np.argwhere(parts.any((2, 3))).tolist()
        ]
        chance.shuffle(frames)
        assert (laid(segmentation(frames)) == parts.any(axis=0)).all()


def test_a_segmentation_gives_its_lesion_without_the_organ_and_chances_are_cut_at_half():
    code = dataset(CodeValue="49755003")
    lesion = dataset(SegmentNumber=2, SegmentedPropertyCategoryCodeSequence=[code])
    frames = [((0, 0, 3 * z), 2, 40 + 100 * REGION[z]) for z in (1, 4, 6)]
    frames += [((0, 0, 0), 1, 200 * REGION[1])]
    tags = {"SegmentationType": "FRACTIONAL", "MaximumFractionalValue": 200}
    assert (laid(segmentation(frames, SegmentSequence=[lesion], **tags)) == REGION).all()


BOXES = [(1.25, 1.5, 5.75, 6.5, z) for z in (3, 12, 18)]
BODY = [(0, 0, 7, 11, z) for z in (3, 12, 18)]


def test_a_structure_set_gives_its_tumour_or_its_only_structure_with_holes():
    assert (laid(structure_set(Lung=BODY, GTVp=BOXES)) == REGION).all()
    holed = laid(structure_set(Body=BODY, Node=[*BOXES, (1.75, 2.5, 2.75, 4.5, 3)]))
    assert np.argwhere(holed != REGION).tolist() == [[1, 3, 4], [1, 3, 5], [1, 4, 4], [1, 4, 5]]


def test_a_folder_with_the_series_and_its_structure_set_serves_as_both():
    both = [*SERIES, structure_set(GTV=BOXES)]
    assert measure(both, both, None).values["mean intensity"] == pytest.approx(
        VOLUME[REGION].mean()
    )


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (structure_set(Lung=BODY, Heart=BOXES), "2 structures"),
        (structure_set(GTV=[(1, 1, 5, 6, 90)]), "elsewhere"),
        (structure_set(GTV=[(1, 1, 5, 6, 4.5)]), "other slices"),
        (segmentation([((0, 0, 3), 1, REGION[1])], FrameOfReferenceUID="1.8"), "another scan"),
        (segmentation([((4, 0, 3), 1, REGION[1])]), "reaches beyond"),
        (picture("m.png", REGION[1]), "another size"),
    ],
)
def test_a_mask_that_may_not_be_this_scans_is_refused(mask, cause):
    with pytest.raises(Unreadable, match=cause):
        laid(mask, series(VOLUME, FrameOfReferenceUID="1.9"))


@pytest.mark.parametrize(
    ("kind", "sides", "offset"),
    [("c16", (660, 660, 660), 0), ("f8", (660, 660, 660), 0), ("u1", (4, 4, 4), 2**32)],
)
def test_a_small_file_that_unpacks_past_the_limit_is_refused_unread(kind, sides, offset):
    header = nibabel.Nifti1Header()
    header.set_data_dtype(kind), header.set_data_shape(sides), header.set_data_offset(offset)
    file = Upload("a.nii.gz", gzip.compress(header.binaryblock + bytes(1000)))
    tracemalloc.start()
    with pytest.raises(Unreadable, match="limit of 2 GB"):
        read_scan([file])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_a_deflated_file_is_held_to_the_same_limit(monkeypatch):
    data = pydicom.dcmread(io.BytesIO(dicom("a", np.ones((300, 300), int)).data))
    data.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    file = saved("a.dcm", data)
    assert read_scan([file]).values.mean() == 1
    monkeypatch.setattr(image, "MAX_SCAN_BYTES", 50 * len(file.data))
    with pytest.raises(Unreadable, match="unpacks to more"):
        read_scan([file])


def test_a_scan_and_its_mask_that_are_dropped_together_are_told_apart_in_any_order():
    flat, volume = picture("b.png", VOLUME[1].astype(np.uint16)), np.diag([-0.5, -1, 3, 1])
    for scan, mask, region in [
        ([flat], picture("a.png", REGION[1]), VOLUME[1][REGION[1]]),
        (SERIES, structure_set(GTV=BOXES), VOLUME[REGION]),
        (SERIES, nifti("a.nii", REGION.T * np.uint8(1), volume), VOLUME[REGION]),
    ]:
        for files in ([*scan, mask], [mask, *scan]):
            found = measure(*([one] for one in scan_and_mask(files)), None)
            assert found.values["mean intensity"] == pytest.approx(region.mean())
    assert scan_and_mask(SERIES)[1] is None
    with pytest.raises(CasekinError, match=r'"b.png".*"c.png" are not one scan'):
        scan_and_mask([flat, Upload("c.png", flat.data)])
