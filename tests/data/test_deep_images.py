import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from figureground.data.images.pictures import Broken, open_photo, pixels_of, short_side

COLOUR = np.random.default_rng(0).integers(0, 256, (8, 12, 3)).astype("u2")
GREY = COLOUR[..., 0]


@pytest.fixture(autouse=True)
def several_bands(monkeypatch):
    monkeypatch.setattr("figureground.data.images.depths.BAND", 3)


def at(bits, levels):
    return (levels / 255 * (2**bits - 1)).round().astype("u2")


def largest(value):
    return {"extratags": [(281, "H", 1, value)]}


def as_rgb(levels):
    return np.broadcast_to(np.atleast_3d(levels), (*levels.shape[:2], 3)).transpose(2, 0, 1)


@pytest.mark.parametrize("levels", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (lambda v: at(10, v), largest(1023)),
        (lambda v: at(12, v), largest(4095) | {"compression": "lzw", "rowsperstrip": 5}),
        (lambda v: at(14, v), largest(16383) | {"byteorder": ">"}),
        (lambda v: at(10, v), {"bitspersample": 10}),
        (lambda v: at(12, v), {"bitspersample": 12}),
        (lambda v: at(16, v), {"bigtiff": True, "tile": (16, 16)}),
        (lambda v: (v / 255).astype("f2"), {}),
        (lambda v: (v / 255).astype("f4"), {"compression": "zlib", "predictor": True}),
        (lambda v: v / 255, {}),
        (lambda v: v.astype("f4"), {}),
        (lambda v: v.astype("i4") * 257, {}),
        (lambda v: v.astype("u4") * 0x01010101, {}),
    ],
)
def test_a_deep_tiff_gives_the_clean_pixels(tmp_path, levels, stored, options):
    kind = "rgb" if levels.ndim == 3 else "minisblack"
    tifffile.imwrite(tmp_path / "a", stored(levels), photometric=kind, **options)
    assert np.array_equal(open_photo(tmp_path / "a"), as_rgb(levels))
    assert short_side(tmp_path / "a") == 8


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (65535 - at(16, GREY), {"photometric": "miniswhite"}),
        ((255 - GREY).astype("u1"), {"photometric": "miniswhite"}),
        ((1 - GREY / 255).astype("f4"), {"photometric": "miniswhite"}),
        (at(12, GREY), largest(4095)),
        (np.rot90(at(16, GREY)), {"extratags": [(274, "H", 1, 6)]}),
    ],
)
def test_tags_count_in_a_file_and_in_an_open_image(tmp_path, stored, options):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert np.array_equal(open_photo(tmp_path / "a.tif"), as_rgb(GREY))
    with (tmp_path / "a.tif").open("rb") as file, Image.open(file) as image:
        assert np.array_equal(pixels_of(image), as_rgb(GREY))


def test_planes_and_transparency(tmp_path):
    alpha = np.where(GREY > 99, 255, 0).astype("u2")
    planes = at(16, np.dstack([COLOUR, alpha])).transpose(2, 0, 1)
    options = {"photometric": "rgb", "planarconfig": "separate", "extrasamples": ["unassalpha"]}
    tifffile.imwrite(tmp_path / "a.tif", planes, **options)
    assert np.array_equal(open_photo(tmp_path / "a.tif"), np.where(alpha, as_rgb(COLOUR), 255))


@pytest.mark.parametrize("white", [1, 255])
def test_floats_may_overshoot(tmp_path, white):
    values, levels = GREY / 255, GREY.copy()
    values[0, :4], levels[0, :4] = (1.1, -0.1, np.nan, np.inf), (255, 0, 0, 255)
    tifffile.imwrite(tmp_path / "a.tif", (white * values).astype("f4"))
    assert np.array_equal(open_photo(tmp_path / "a.tif"), as_rgb(levels))


def test_dark_images_that_state_their_range_stay_dark(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 2 1 4095 \0\0\0\x0f")
    assert open_photo(tmp_path / "a.pgm")[0].tolist() == [[0, 1]]
    tifffile.imwrite(tmp_path / "a.tif", np.array([[0, 1000]], "u2"), **largest(65535))
    assert open_photo(tmp_path / "a.tif")[0].tolist() == [[0, 4]]


@pytest.mark.parametrize(
    ("stored", "reason"),
    [
        (at(12, GREY), "only 8, 10 or 12 bits"),
        (at(10, COLOUR), "only 8, 10 or 12 bits"),
        (GREY / 127.5 - 1, "does not say which is white"),
        (GREY.astype("f4") * 4, "does not say which is white"),
        (GREY.astype("i2") * 8 - 1000, "int16 values run from -"),
    ],
)
def test_an_unknown_range_is_refused(tmp_path, stored, reason):
    tifffile.imwrite(tmp_path / "a", stored)
    with pytest.raises(Broken, match=reason):
        open_photo(tmp_path / "a")
    if stored.dtype == "u2":
        (tmp_path / "a").write_bytes(imagecodecs.png_encode(stored))
        with pytest.raises(Broken, match=reason):
            open_photo(tmp_path / "a")


@pytest.mark.parametrize("compression", [None, "lzw", "zlib"])
def test_a_cut_tiff_is_refused(tmp_path, compression):
    tifffile.imwrite(tmp_path / "a.tif", at(16, COLOUR), compression=compression)
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:-200])
    with pytest.raises(Broken):
        open_photo(tmp_path / "a.tif")
