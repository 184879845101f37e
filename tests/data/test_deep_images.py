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
        (lambda v: v.astype("i4") * 257, {}),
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


def test_floats_may_overshoot(tmp_path):
    values, levels = GREY / 255, GREY.copy()
    values[0, :4], levels[0, :4] = (1.1, -0.1, np.nan, np.inf), (255, 0, 0, 255)
    tifffile.imwrite(tmp_path / "a.tif", values.astype("f4"))
    assert np.array_equal(open_photo(tmp_path / "a.tif"), as_rgb(levels))


def levels_of_first_pixel(path, images):
    """Each image is an array and its options. None stands for a refusal."""
    for stored, options in images:
        tifffile.imwrite(path, stored, **options)
        try:
            yield int(open_photo(path)[0, 0, 0])
        except Broken:
            yield None


def test_a_value_reads_the_same_however_bright_the_rest_of_its_file_is(tmp_path):
    floats = [(np.array([[0.2, top]], "f4"), {}) for top in (0.2, 1, 1.2, 1.5, 200, 60000)]
    assert list(levels_of_first_pixel(tmp_path / "a", floats)) == [51] * 3 + [None] * 3
    wide = [(np.array([[200, top]], "i4"), {}) for top in (255, 60000, 2**30)]
    assert list(levels_of_first_pixel(tmp_path / "a", wide)) == [None, 1, None]
    # Some programs write the brightest pixel as MaxSampleValue.
    tagged = [(np.array([[1000, top]], "u2"), largest(top)) for top in (1000, 5000, 60000)]
    assert list(levels_of_first_pixel(tmp_path / "a", tagged)) == [None, 4, 4]


@pytest.mark.parametrize("levels", [GREY, COLOUR], ids=["grey", "colour"])
def test_a_deep_png_with_alpha_is_right_or_refused(levels):
    def png(bits, opaque):
        return imagecodecs.png_encode(np.dstack([at(bits, levels), np.full_like(GREY, opaque)]))

    for bits in (10, 12, 16):
        assert np.array_equal(open_photo(png(bits, 2**bits - 1)), as_rgb(levels))
    with pytest.raises(Broken, match="only 8, 10 or 12 bits"):
        open_photo(png(12, 65535))


@pytest.mark.parametrize(
    ("name", "preview", "photometric", "reason"),
    [
        ("a.NEF", {}, 1, "raw file"),
        ("a.tif", {"extratags": [(50706, "B", 4, (1, 4, 0, 0))]}, 1, "raw file"),
        ("a", {}, 32803, "raw file"),
        ("a.tif", {"subfiletype": 1}, 1, "begins with a thumbnail"),
    ],
    ids=["extension", "DNG", "sensor data", "thumbnail"],
)
def test_a_preview_does_not_pass_for_the_image(tmp_path, name, preview, photometric, reason):
    with tifffile.TiffWriter(tmp_path / name) as tiff:
        tiff.write(COLOUR.astype("u1"), subifds=1, **preview)
        tiff.write(np.zeros((80, 120), "u2"), photometric=photometric)
    with pytest.raises(Broken, match=reason):
        open_photo(tmp_path / name)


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
        (GREY.astype("f4"), "does not say which is white"),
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
