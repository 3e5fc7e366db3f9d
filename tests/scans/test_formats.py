import gzip
import struct
import zlib

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casekin.sources.scans.measuring import measure
from casekin.sources.scans.reading import read_scan
from casekin.tables.folders import Unreadable, Uploaded
from casekin.tables.upload import Upload
from tests.scans.files import dicom, nifti, picture, series, zipped

RANDOM = np.random.default_rng(0)
GREY = RANDOM.integers(0, 256, (12, 16), dtype=np.uint8)
VOLUME = RANDOM.integers(0, 2000, (6, 12, 16)).astype(np.uint16)
REGION = np.zeros(VOLUME.shape, np.uint8)
REGION[1:4, 2:7, 3:12] = 1
LEFT_BACK_UP = np.diag([-0.5, -1, 3, 1])


def values(files, masks=None):
    return measure(files, masks, None).values


def test_the_same_pixels_measure_alike_in_every_format():
    same = [picture("a.tif", GREY), picture("a.png", np.dstack([GREY] * 3)), dicom("a", GREY)]
    same += [picture("b.png", GREY.astype(np.uint16))]
    assert all(values([file]) == values([picture("a.png", GREY)]) for file in same)


def test_a_photograph_is_turned_as_the_camera_says():
    turned = PIL.Image.Exif()
    turned[0x0112] = 6
    assert read_scan([picture("a.jpg", GREY, exif=turned)]).values.shape == (1, 16, 12)


def test_dicom_is_rescaled_and_its_window_changes_only_the_preview():
    tags = {"RescaleSlope": 2, "RescaleIntercept": -1000, "WindowCenter": [40, 0]}
    pixels = np.full((16, 16), 520)
    found = measure([dicom("a", pixels, WindowWidth=[401, 9], **tags)], None, None)
    assert found.values["mean intensity"] == 40
    assert np.asarray(found.preview.opened()).mean() == pytest.approx(128, abs=1)


def test_inverted_greys_read_as_the_same_picture():
    plain = dicom("a", VOLUME[0], WindowCenter=1000, WindowWidth=1000)
    inverted = dicom("b", 4095 - VOLUME[0], "MONOCHROME1", WindowCenter=3096, WindowWidth=1000)
    assert measure([plain], None, None) == measure([inverted], None, None)


def test_a_series_and_nifti_in_any_orientation_are_the_same_volume():
    mask = nifti("m.nii", REGION.T, LEFT_BACK_UP)
    found = values(series(VOLUME), [mask])
    assert found["mean intensity"] == pytest.approx(VOLUME[REGION > 0].mean())
    assert found["major axis length"] == pytest.approx(4 * 3 * np.sqrt(2 / 3), rel=0.01)

    other = np.array([[0, 0, 0.5, -7.5], [0, -1, 0, 0], [3, 0, 0, 0], [0, 0, 0, 1]])
    scan = nifti("a.nii", VOLUME[:, :, ::-1], other)
    assert values([Upload("a.nii.gz", gzip.compress(scan.data))], [mask]) == found
    assert values([zipped("a.zip", series(VOLUME))], [nifti("m.nii", REGION.T, np.eye(4))]) == found


RADII = np.hypot(*np.mgrid[-40:40, -40:40] + 0.5)
DISC = np.uint8(255) * (RADII < 20)
SPECKLE = np.random.default_rng(0).integers(0, 256, DISC.shape, np.uint8)


def test_a_mask_outlines_the_same_region_as_labels_as_chances_and_compressed():
    scan, chances = [picture("a.png", SPECKLE)], 1 / (1 + np.exp(RADII - 20, dtype=np.float32))
    labels = (RADII < 20).astype(np.uint8) + 2 * (RADII < 5).astype(np.uint8)
    for mask in picture("m.png", labels), picture("m.tif", chances), picture("m.jpg", DISC):
        assert values(scan, [mask]) == values(scan, [picture("m.png", DISC)])


def huge_png():
    data = picture("a.png", GREY).data
    header = b"IHDR" + struct.pack(">II", 10_000, 9_000) + data[24:29]
    return Upload("a.png", data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


@pytest.mark.parametrize(
    ("files", "masks", "cause"),
    [
        ([huge_png()], None, "too large"),
        ([Upload("a.png", b"id,age")], None, "is not a PNG"),
        (series(VOLUME)[:2] + series(VOLUME)[3:], None, "uneven gaps"),
        (series(VOLUME) + series(VOLUME, SeriesInstanceUID="1.2.4"), None, "2 series"),
        ([dicom("a", VOLUME)], None, "as a film does"),
        ([nifti("a.nii", np.ones((4, 4, 4, 3)), np.eye(4))], None, "3 volumes"),
        ([picture("a.png", GREY)], [picture("m.png", GREY.T)], r"another size \(12 × 16\)"),
        ([picture("a.png", GREY)], [picture("m.png", 0 * GREY)], "outlines nothing"),
        ([picture("a.png", DISC)], [picture("m.png", SPECKLE)], "shades of grey"),
        ([picture("a.png", DISC)], [picture("m.jpg", SPECKLE)], "shades of grey"),
        ([picture("a.png", SPECKLE)], [picture("m.png", 255 - DISC)], "were swapped"),
        (
            series(VOLUME),
            [nifti("m.nii", REGION.T, LEFT_BACK_UP + 40 * np.eye(4, k=3))],
            "elsewhere",
        ),
    ],
)
def test_a_file_of_no_use_says_why(files, masks, cause):
    with pytest.raises(Unreadable, match=cause):
        values(files, masks)


WHOLE = [picture("a.png", GREY), picture("a.tif", GREY), dicom("a", GREY)]
WHOLE += [nifti("a.nii", VOLUME, LEFT_BACK_UP)]


@given(st.sampled_from(WHOLE), st.floats(0, 0.85))
def test_a_file_that_is_cut_off_is_never_measured(file, share):
    with pytest.raises(Unreadable):
        values([Upload(file.name, file.data[: int(share * len(file.data))])])


def test_uploaded_files_are_found_as_windows_would_find_them_but_never_guessed():
    loose = [Upload(name, name.encode()) for name in ("A.PNG", "scan.png")]
    folder = Uploaded.of([*loose, zipped("z.zip", [Upload("b.png", b"b")], "export/scans/")])
    found = folder.find([r"C:\scans\a.png", "scans/b.png", "p1/scan.png", "p2/scan.png"])
    assert [found[path][0].load() for path in (r"C:\scans\a.png", "scans/b.png")] == [
        b"A.PNG",
        b"b",
    ]
    assert all("can't be told" in found[path].text for path in ("p1/scan.png", "p2/scan.png"))
