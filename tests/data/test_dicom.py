import io

import imagecodecs
import numpy as np
import pytest
from pydicom import Dataset, dcmread, encaps, uid
from pydicom.dataset import FileMetaDataset

from figureground.data.images.formats import may_be_image
from figureground.data.images.pictures import Broken, open_photo

#: A CT scanner stores Hounsfield units plus 1024. This window shows -160 to 240.
CT = {"RescaleSlope": 1, "RescaleIntercept": -1024}
WINDOW = {"WindowCenter": [40, 900], "WindowWidth": [400, 2000]}
SCAN, SHOWN = np.array([[0, 864, 964, 1264, 4000]], "u2"), [0, 0, 64, 255, 255]


def dataset(**tags):
    made = Dataset()
    made.update(tags)
    return made


def dicom(samples, kind="MONOCHROME2", bits=12, compression=None, **tags):
    made = dataset(SOPClassUID=uid.SecondaryCaptureImageStorage, **tags)
    made.file_meta = FileMetaDataset()
    made.set_pixel_data(samples, kind, bits)
    if compression:
        made.compress(compression)
    made.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def row(content):
    return open_photo(content)[0, 0].tolist()


def test_the_first_window_applies_to_the_rescaled_values(tmp_path):
    (tmp_path / "IM0001").write_bytes(dicom(SCAN, **CT, **WINDOW))
    assert may_be_image(tmp_path / "IM0001")
    assert row(tmp_path / "IM0001") == SHOWN
    assert row(dicom(SCAN.astype("i2") - 1024, bits=16, **WINDOW)) == SHOWN
    assert row(dicom(SCAN, compression=uid.RLELossless, **CT, **WINDOW)) == SHOWN
    group = dataset(
        PixelValueTransformationSequence=[dataset(**CT)], FrameVOILUTSequence=[dataset(**WINDOW)]
    )
    assert row(dicom(SCAN, SharedFunctionalGroupsSequence=[group])) == SHOWN


@pytest.mark.parametrize("syntax", [uid.JPEGLosslessSV1, uid.JPEGLSLossless])
def test_lossless_compression_keeps_negative_values(syntax):
    units = np.minimum(SCAN, 3000).astype("i2") - 1024
    made, stored = dcmread(io.BytesIO(dicom(units, **WINDOW))), units.view("u2") & 0xFFF
    if syntax == uid.JPEGLSLossless:
        frame = imagecodecs.jpegls_encode(stored)
    else:
        frame = imagecodecs.jpeg8_encode(stored, lossless=True, bitspersample=12)
    made.file_meta.TransferSyntaxUID, made.PixelData = syntax, encaps.encapsulate([bytes(frame)])
    made["PixelData"].VR = "OB"
    made.save_as(file := io.BytesIO())
    assert row(file.getvalue()) == SHOWN


def test_an_x_ray_in_which_zero_is_white_is_inverted_once():
    for tags in ({}, {"PresentationLUTShape": "INVERSE"}):
        assert row(dicom(SCAN, "MONOCHROME1", **CT, **WINDOW, **tags)) == [255, 255, 191, 0, 0]


def test_without_a_window_a_table_or_the_stored_bits_give_the_scale():
    assert row(dicom(np.array([[0, 819]], "u2"))) == [0, 51]
    assert row(dicom(np.array([[7, 200]], "u1"), bits=8)) == [7, 200]
    table = dataset(LUTDescriptor=[2, 5, 12])
    table.add_new("LUTData", "US", [819, 4095])
    assert row(dicom(np.array([[5, 6]], "u2"), VOILUTSequence=[table])) == [51, 255]


def test_colour_is_kept():
    colours = np.array([[[200, 30, 9], [1, 2, 3]]], "u1")
    assert np.array_equal(open_photo(dicom(colours, "RGB", 8)), colours.transpose(2, 0, 1))


def test_what_cannot_be_shown_rightly_is_refused():
    for content, reason in (
        (dicom(np.stack([SCAN, SCAN])), "of 2 frames"),
        (dicom(SCAN.astype("i2") - 1024, bits=16), "no window"),
        (dicom(SCAN)[:-4], "damaged"),
    ):
        with pytest.raises(Broken, match=reason):
            open_photo(content)
