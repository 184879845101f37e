"""Reads a DICOM image as a viewer first shows it: rescaled, windowed, and perhaps inverted."""

import warnings
from collections.abc import Callable
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import pydicom
from numpy.typing import NDArray
from PIL import Image
from pydicom import encaps, pixels, uid

from figureground.data.images import depths, limits
from figureground.data.images.limits import Broken

CODECS: dict[str, Callable[[bytes], NDArray[Any]]] = {
    uid.JPEGExtended12Bit: imagecodecs.jpeg_decode,
    uid.JPEGLossless: imagecodecs.jpeg_decode,
    uid.JPEGLosslessSV1: imagecodecs.jpeg_decode,
    uid.JPEGLSLossless: imagecodecs.jpegls_decode,
    uid.JPEGLSNearLossless: imagecodecs.jpegls_decode,
}


def open_dicom(file: BinaryIO) -> Image.Image:
    warnings.filterwarnings("ignore", module=r"pydicom\.")  # it remarks on odd tags
    try:
        return _image(pydicom.dcmread(file))
    except Broken:
        raise
    except Exception as error:  # pydicom raises errors of many kinds
        reason = str(error).partition("\n")[0]
        raise Broken(f"a damaged or unusual DICOM file ({reason})") from None


def _image(dataset: pydicom.Dataset) -> Image.Image:
    if not any(key in dataset for key in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        raise Broken("a DICOM file without an image; remove it")
    if (frames := int(dataset.get("NumberOfFrames") or 1)) > 1:
        raise Broken(f"a DICOM file of {frames} frames; save each frame that you want as a file")
    limits.check_pixels(dataset.Rows * dataset.Columns)
    samples, kind = _samples(dataset), dataset.PhotometricInterpretation
    if kind == "PALETTE COLOR":
        samples = pixels.apply_color_lut(samples, dataset)
        return Image.fromarray(depths.eight_bits(samples, np.iinfo(samples.dtype).max))
    if samples.ndim == 3:
        return Image.fromarray(depths.eight_bits(samples, 2**dataset.BitsStored - 1))
    grey = _grey(samples, dataset)
    is_inverted = kind == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE"
    return Image.fromarray(~grey if is_inverted else grey)


def _samples(dataset: pydicom.Dataset) -> NDArray[Any]:
    """The stored values. pydicom needs further packages for the compressions usual in hospitals."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in CODECS and dataset.SamplesPerPixel == 1:
        samples = CODECS[syntax](encaps.get_frame(dataset.PixelData, 0, number_of_frames=1))
        if not dataset.PixelRepresentation:
            return samples
        unused = 8 * samples.itemsize - dataset.BitsStored  # which take the sign's value
        return (samples << unused).view(f"i{samples.itemsize}") >> unused
    if not pixels.get_decoder(syntax).is_available:
        raise Broken(f"a DICOM file compressed as {syntax.name}; save it without compression")
    return dataset.pixel_array


def _grey(samples: NDArray[Any], dataset: pydicom.Dataset) -> NDArray[np.uint8]:
    """By the file's first window, or else its look-up table, or else the bits that it stores."""
    _lift_functional_groups(dataset)
    if dataset.get("WindowWidth") is not None:
        values = pixels.apply_windowing(pixels.apply_modality_lut(samples, dataset), dataset)
        with np.errstate(over="ignore"):  # pydicom's output range depends on the file
            black, white = pixels.apply_windowing(np.array([-np.inf, np.inf]), dataset)
        return depths.eight_bits((values - black) / (white - black), 1)
    if tables := dataset.get("VOILUTSequence"):
        values = pixels.apply_modality_lut(samples, dataset).round().astype(int)
        bits = tables[0].LUTDescriptor[2]
        return depths.eight_bits(pixels.apply_voi(values, dataset), 2**bits - 1)
    try:
        white = depths.white_of(samples, depths.stated_white(0, dataset.get("BitsStored", 16)))
    except Broken:
        raise Broken(
            f"a DICOM file with values from {samples.min():g} to {samples.max():g} and no window; "
            "give it a WindowCenter and a WindowWidth"
        ) from None
    return depths.eight_bits(samples, white)


def _lift_functional_groups(dataset: pydicom.Dataset) -> None:
    """Enhanced DICOM nests the rescaling and the window where pydicom does not look for them."""
    for name in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        for group in dataset.get(name) or ():
            for key in ("PixelValueTransformationSequence", "FrameVOILUTSequence"):
                for item in group.get(key) or ():
                    dataset.update(item)
