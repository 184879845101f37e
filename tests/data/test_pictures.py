import io

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from figureground.data.images import pictures
from figureground.data.images.cropping import fit_one
from figureground.data.images.formats import may_be_image
from figureground.data.images.pictures import Broken, open_photo, open_rgba, pixels_of

GREYS = np.arange(24, dtype="u1").reshape(4, 6) * 10
CLEAN = Image.fromarray(GREYS).convert("RGB")


def turned(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    return CLEAN.transpose(Image.Transpose.ROTATE_90), kind, {"exif": exif}


@pytest.mark.parametrize(
    ("image", "kind", "options"),
    [
        turned("PNG"),
        turned("TIFF"),
        (CLEAN.quantize(), "PNG", {}),
        (CLEAN.convert("L"), "BMP", {}),
        (CLEAN.convert("LA"), "PNG", {}),
        (CLEAN.convert("RGBA"), "WEBP", {"lossless": True}),
        (CLEAN.convert("CMYK"), "TIFF", {}),
        (Image.fromarray(GREYS.astype("u2") * 257), "PNG", {}),
        (Image.fromarray(GREYS.astype("f4") / 255), "TIFF", {}),
    ],
)
def test_every_way_to_save_gives_the_clean_pixels(tmp_path, image, kind, options):
    image.save(tmp_path / "wrong.JPG", kind, **options)
    assert np.array_equal(open_photo(tmp_path / "wrong.JPG"), [GREYS] * 3)
    assert np.array_equal(open_photo((tmp_path / "wrong.JPG").read_bytes()), [GREYS] * 3)
    with Image.open(tmp_path / "wrong.JPG") as opened:
        assert np.array_equal(pixels_of(opened), [GREYS] * 3)


def test_a_cmyk_jpeg_is_not_inverted(tmp_path):
    Image.new("RGB", (16, 16), (200, 30, 30)).convert("CMYK").save(tmp_path / "a.jpg")
    assert open_photo(tmp_path / "a.jpg")[:, 8, 8].tolist() == pytest.approx([200, 30, 30], abs=3)


@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (255, 0)])
def test_transparency_contrasts_with_the_ink(tmp_path, ink, paper):
    image = Image.new("LA", (4, 4), (ink, 0))
    image.putpixel((1, 1), (ink, 255))
    image.save(tmp_path / "a.png")
    assert open_photo(tmp_path / "a.png")[0].diagonal().tolist() == [paper, ink, paper, paper]


@pytest.mark.parametrize("size", ['viewBox="0 0 20 10"', 'width="2mm" height="1mm"'])
def test_svg_keeps_its_shape_and_transparency(tmp_path, size):
    shape = '<rect width="50%" height="100%" fill="red"/>'
    (tmp_path / "a.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{shape}</svg>')
    image = open_rgba(tmp_path / "a.svg")
    assert image.size == (512, 256)
    assert (image.getpixel((99, 99)), image.getpixel((400, 99))[3]) == ((255, 0, 0, 255), 0)


@pytest.mark.parametrize("font", ["", 'font-family="Nobody Has This"', 'font-family="sans-serif"'])
def test_svg_text_is_drawn_in_any_font(tmp_path, font):
    text = f'<text y="15" {font}>30</text>'
    markup = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 20 20">{text}</svg>'
    (tmp_path / "a.svg").write_text(markup)
    assert open_rgba(tmp_path / "a.svg").getbbox()


def test_broken_files_say_why(tmp_path, monkeypatch):
    Image.effect_noise((64, 64), 50).save(tmp_path / "whole.jpg")
    whole = (tmp_path / "whole.jpg").read_bytes()
    for content, reason in ((b"", "not an image"), (whole[:900], "truncated"), (b"<svg <", ".")):
        (tmp_path / "a.jpg").write_bytes(content)
        with pytest.raises(Broken, match=reason):
            open_photo(tmp_path / "a.jpg")
    monkeypatch.setattr("figureground.data.images.limits.PIXELS", 4000)
    with pytest.raises(Broken, match="over the limit of 4,000 pixels"):
        open_photo(tmp_path / "whole.jpg")


def test_a_large_jpeg_decoded_smaller_gives_nearly_the_same_input(tmp_path):
    Image.effect_mandelbrot((1600, 1200), (-2, -1, 1, 1), 50).save(tmp_path / "a.jpg")
    whole, quick = (open_photo(tmp_path / "a.jpg", enough) for enough in (None, 4 * 48))
    assert (whole.shape, quick.shape) == ((3, 1200, 1600), (3, 300, 400))
    one, other = (fit_one(photo, 48, "whole").astype(int) for photo in (whole, quick))
    assert np.abs(one - other).max() <= 3


@pytest.mark.parametrize("kind", ["BMP", "PPM", "AVIF", "WEBP", "TIFF", "GIF", "JPEG", "PNG"])
def test_an_image_needs_no_extension(tmp_path, kind):
    CLEAN.save(tmp_path / "scan.001", kind)
    assert may_be_image(tmp_path / "scan.001")
    assert open_photo(tmp_path / "scan.001").shape == (3, 4, 6)


@pytest.mark.parametrize("text", ["", "BMW,Audi\n" * 9, "P1 is the camera", "<html><svg></svg>"])
def test_a_text_that_starts_like_an_image_is_none(tmp_path, text):
    (tmp_path / "notes").write_text(text)
    assert not may_be_image(tmp_path / "notes")


def test_a_png_may_carry_megabytes_of_text(tmp_path, monkeypatch):
    notes = PngImagePlugin.PngInfo()
    notes.add_text("workflow", "node " * 400_000, zip=True)
    CLEAN.save(tmp_path / "a.png", pnginfo=notes)
    assert np.array_equal(open_photo(tmp_path / "a.png"), [GREYS] * 3)
    monkeypatch.setattr(PngImagePlugin, "MAX_TEXT_CHUNK", 1000)
    with pytest.raises(Broken, match="MiB of text"):
        open_photo(tmp_path / "a.png")


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_and_nothing_else(tmp_path, mode, progressive):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), "u1")
    Image.fromarray(noise).convert(mode).save(path := tmp_path / "a.jpg", progressive=progressive)
    whole, clean = path.read_bytes(), open_photo(path)
    for cut in (1, 2):
        path.write_bytes(whole[:-cut])
        assert np.array_equal(open_photo(path), clean)
    for cut in (3, 20, len(whole) // 2):
        path.write_bytes(whole[:-cut])
        with pytest.raises(Broken, match="truncated"):
            open_photo(path)


def test_a_cut_jpeg_with_an_end_marker_is_told_from_a_grey_one(tmp_path):
    Image.new("RGB", (256, 256), (128, 128, 128)).save(path := tmp_path / "a.jpg")
    assert (open_photo(path) == 128).all()
    path.write_bytes(path.read_bytes()[:-500] + b"\xff\xd9")
    with pytest.raises(Broken, match="truncated"):
        open_photo(path)


@pytest.mark.parametrize(
    ("mode", "kind"), [*((mode, "PNG") for mode in ("RGB", "RGBA", "P", "L", "1")), ("RGB", "WEBP")]
)
def test_a_large_image_is_averaged_down(tmp_path, monkeypatch, mode, kind):
    image = Image.effect_mandelbrot((300, 402), (-2, -1, 1, 1), 50).convert(mode)
    image.save(tmp_path / "a.png", kind, exif=turned("PNG")[2]["exif"])
    assert open_photo(tmp_path / "a.png", 50).shape == (3, 300, 402)
    blocks = open_photo(tmp_path / "a.png").reshape(3, 50, 6, 67, 6).mean((2, 4))
    monkeypatch.setattr("figureground.data.images.pictures.LARGE", 9999)
    assert np.abs(open_photo(tmp_path / "a.png", 50) - blocks).max() <= 1


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
def test_a_large_avif_is_averaged_down_and_turned(tmp_path, monkeypatch, mode):
    colours = np.random.default_rng(0).integers(0, 256, (4, 6, 4), "u1")
    image = Image.fromarray(colours).resize((300, 200), Image.Resampling.BILINEAR).convert(mode)
    exif = Image.Exif()
    exif[274] = 6
    image.save(tmp_path / "a.avif", exif=exif, speed=10)
    whole = Image.fromarray(pictures.open_photo(tmp_path / "a.avif").transpose(1, 2, 0))
    monkeypatch.setattr(pictures, "LARGE", 1000)
    small = pictures.open_photo(tmp_path / "a.avif", 50).transpose(1, 2, 0)
    assert small.shape == (75, 50, 3)
    assert np.abs(small - np.asarray(whole.reduce(4), int)).mean() < 1


def saved(image, kind, **options):
    pillow_heif.register_heif_opener()
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def test_an_iphones_heic_is_read_upright(tmp_path):
    image = Image.new("RGB", (96, 64), (200, 30, 30))
    image.paste((30, 30, 200), (0, 0, 48, 64))
    content = saved(image, "HEIF", exif=turned("HEIF")[2]["exif"].tobytes(), quality=95)
    (tmp_path / "IMG_1").write_bytes(content)
    assert may_be_image(tmp_path / "IMG_1")
    assert pictures.short_side(tmp_path / "IMG_1") == 64
    photo = open_photo(tmp_path / "IMG_1")
    assert photo.shape == (3, 96, 64)
    assert np.abs(photo[:, (9, 86), 32].T - [(30, 30, 200), (200, 30, 30)]).max() <= 3
    with pytest.raises(Broken, match="truncated"):
        open_photo(content[:-20])


#: One orange in sRGB, and by the published matrices in Adobe RGB and Display P3.
ORANGE, IN_ADOBE, IN_P3 = (220, 120, 40), (196, 119, 50), (207, 125, 59)


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *((kind, "RGB") for kind in ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF")),
        *(("PNG", mode) for mode in ("RGBA", "P")),
    ],
)
def test_a_colour_profile_is_honoured(monkeypatch, kind, mode):
    image = Image.new("RGB", (64, 64), IN_ADOBE)
    image = image.quantize() if mode == "P" else image.convert(mode)
    content = saved(image, kind, icc_profile=imagecodecs.cms_profile("adobergb"), quality=100)
    assert open_photo(content)[:, 8, 8].tolist() == pytest.approx(ORANGE, abs=3)
    monkeypatch.setattr(pictures, "LARGE", 99)
    assert open_photo(content, 16)[:, 8, 8].tolist() == pytest.approx(ORANGE, abs=3)


def test_a_heic_may_name_its_colours_in_place_of_a_profile():
    image = Image.new("RGB", (64, 64), IN_P3)
    content = saved(image, "HEIF", color_primaries=12, transfer_characteristics=13, quality=100)
    assert open_photo(content)[:, 8, 8].tolist() == pytest.approx(ORANGE, abs=3)
    with pytest.raises(Broken, match="HDR"):
        open_photo(saved(image, "HEIF", color_primaries=9, transfer_characteristics=16))


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_an_srgb_or_damaged_profile_changes_no_bit(kind):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), "u1"))
    plain = open_photo(saved(image, kind))
    for profile in (ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), b"junk"):
        assert np.array_equal(open_photo(saved(image, kind, icc_profile=profile)), plain)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.jxl", b"\xff\x0a", "not an image in one of"),
        ("a.CR3", b"\0\0\0\x18ftypcrx ", "raw file"),
        ("cells.czi", b"ZISRAWFILE\0\0", "not an image in one of"),
        ("scan", b"8BPS\0\1", "not an image in one of"),
    ],
)
def test_an_image_in_another_format_is_named(tmp_path, name, content, reason):
    (tmp_path / name).write_bytes(content)
    assert may_be_image(tmp_path / name)
    with pytest.raises(Broken, match=reason):
        open_photo(tmp_path / name)


@pytest.mark.parametrize("name", ["a.xlsx", "a.zip", "a.mov", "a.pt", "labels.cache", "DICOMDIR"])
def test_a_binary_file_of_a_known_other_type_is_passed_over(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(200))
    assert not may_be_image(tmp_path / name)
