"""Writes the small images and random networks that `same_results.py` runs on.

python tools/same_results_inputs.py FOLDER
"""

import gzip
import shutil
import struct
import sys
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

EXAMPLES = Path(__file__).parents[1] / "examples"
SHAPES = {"triangle": 3, "square": 4, "disc": 30}
COLOURS = {"red": (210, 50, 40), "green": (50, 170, 70), "blue": (50, 80, 220)}


def save(image: Image.Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def pack(folder: Path, archive: Path) -> None:
    """Zips a folder without its file times, so that the same files give the same bytes."""
    with zipfile.ZipFile(archive, "w") as packed:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            name = path.relative_to(folder.parent).as_posix()
            packed.writestr(zipfile.ZipInfo(name), path.read_bytes())


def glyph(text: str, side: int, rng: np.random.Generator | None = None) -> Image.Image:
    """A light character on black. With `rng` it is turned and shifted a little."""
    image = Image.new("L", (side, side))
    font = ImageFont.load_default(0.8 * side)
    ImageDraw.Draw(image).text((side / 2, side / 2), text, 255, font, anchor="mm")
    if rng is None:
        return image
    shift = tuple(rng.integers(-2, 3, 2).tolist())
    return image.rotate(rng.normal(0, 12), Image.Resampling.BILINEAR, translate=shift)


def ground(colour: tuple[int, ...], side: int, rng: np.random.Generator) -> Image.Image:
    pixels = rng.normal(colour, 20, (side, side, 3))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def usual_or_not(label: int, share: float, rng: np.random.Generator) -> str:
    """The name of a colour, which for that share of the images is the usual one of the class."""
    return list(COLOURS)[label if rng.random() < share else (label + rng.integers(1, 3)) % 3]


def write_digits(folder: Path, rng: np.random.Generator) -> None:
    """Ten glyphs, distorted copies in MNIST's format, and class folders with a colour shortcut."""
    for digit in "0123456789":
        save(ImageOps.invert(glyph(digit, 56)), folder / "glyphs" / f"{digit}.png")
    (folder / "idx").mkdir()
    for part, count in {"train": 300, "test": 100}.items():
        labels = np.arange(count) % 10
        images = np.stack([np.asarray(glyph(str(label), 28, rng)) for label in labels])
        for name, array in {"images": images, "labels": labels}.items():
            head = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
            content = gzip.compress(head + array.astype(np.uint8).tobytes(), mtime=0)
            (folder / "idx" / f"{part}-{name}.gz").write_bytes(content)
    for number in range(240):
        digit = str(label := number % 3)
        ink = COLOURS[usual_or_not(label, 0.9, rng)]
        icon = ImageOps.colorize(glyph(digit, 20, rng), "black", ink)
        save(icon, folder / "icons" / digit / f"{number}.png")
    for number in range(30):
        written = ImageOps.invert(glyph(digit := str(number % 10), 40, rng))
        save(written, folder / "handwriting" / digit / f"{number}.png")


def write_photos(folder: Path, rng: np.random.Generator) -> None:
    """Shapes whose background mostly gives their class away, except in the test split."""
    rows, said = ["path,label,context,split,camera"], ["path,prediction"]
    for number in range(210):
        label, part = number % 3, "train" if number < 150 else "test"
        name, colour = list(SHAPES)[label], usual_or_not(label, 0.92 if number < 150 else 0.5, rng)
        photo, middle = ground(COLOURS[colour], 64, rng), rng.integers(28, 37, 2).tolist()
        turn, tone = rng.uniform(0, 90), int(rng.integers(200, 256))
        ImageDraw.Draw(photo).regular_polygon((*middle, 15), SHAPES[name], turn, (tone,) * 3)
        save(photo, folder / "photos" / (path := f"{part}/{name}/{number}.png"))
        rows.append(f"{path},{name},{colour},{part},{number % 2}")
        said.append(f"{path},{list(SHAPES)[list(COLOURS).index(colour)]}")
        save(photo, folder / "styles" / colour / name / f"{number}.png")
    (folder / "photos" / "listed.csv").write_text("\n".join(rows))
    (folder / "photos" / "said.csv").write_text("\n".join(said))
    pack(folder / "photos", folder / "photos.zip")
    pack(folder / "styles", folder / "styles.zip")
    shutil.rmtree(folder / "styles")


def sign(name: str, corners: int, colour: tuple[int, ...]) -> Image.Image:
    image = Image.new("RGBA", (96, 96), (255, 255, 255, 0))
    ImageDraw.Draw(image).regular_polygon((48, 48, 44), corners, fill=colour)
    ImageDraw.Draw(image).text((48, 48), name, "black", ImageFont.load_default(36), anchor="mm")
    return image


def write_signs(folder: Path, rng: np.random.Generator) -> None:
    """Six drawings, photos of them and of other things, and the same as a catalogue."""

    def photo(drawing: Image.Image) -> Image.Image:
        scene = ground(tuple(rng.integers(60, 200, 3)), 64, rng)
        turned = drawing.rotate(rng.normal(0, 8)).resize((48, 48))
        scene.paste(turned, tuple(rng.integers(4, 13, 2).tolist()), turned)
        return scene

    shop = folder / "shop" / "dataset"
    listings = {"classes.csv": ["name,id,coarse,id,picture,text"], "train.txt": [], "test.txt": []}
    for label, name in enumerate("ABCDEF"):
        drawing = sign(name, 4 + 4 * (label % 2), list(COLOURS.values())[label % 3])
        flat = Image.alpha_composite(Image.new("RGBA", drawing.size, "white"), drawing)
        for place in (folder / "signs", shop, *([folder / "fewer-signs"] if name != "F" else [])):
            save(flat.convert("RGB"), place / f"{name}.png")
        listings["classes.csv"].append(f"{name},{label},sign,0,/{name}.png,/none.txt")
        for number in range(6):
            save(taken := photo(drawing), folder / "sign-photos" / name / f"{number}.png")
            save(taken, shop / f"{name}{number}.png")
            listings["train.txt" if number < 2 else "test.txt"].append(
                f"{name}{number}.png,{label}"
            )
    for number, name in enumerate("UVWXYZ"):
        save(photo(sign(name, 3, (230, 200, 40))), folder / "unknown" / f"{number}.png")
        save(ground(tuple(rng.integers(60, 200, 3)), 96, rng), folder / "walls" / f"{number}.png")
    for name, lines in listings.items():
        (shop / name).write_text("\n".join(lines))
    pack(shop.parent, folder / "shop.zip")
    shutil.rmtree(shop.parent)


def write_networks(folder: Path) -> None:
    """A DINOv2 of two small layers and timm's smallest ResNet, both with random weights."""
    import safetensors.torch
    import timm
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 56}
    config = transformers.Dinov2Config(**sizes, initializer_range=0.1)
    transformers.Dinov2Model(config).save_pretrained(folder / "dinov2")
    resnet = timm.create_model("test_resnet.r160_in1k", zero_init_last=False)
    (folder / "weights").mkdir()
    path = folder / "weights" / "test_resnet.r160_in1k.safetensors"
    safetensors.torch.save_file(resnet.state_dict(), path)


if __name__ == "__main__":
    inputs = Path(sys.argv[1])
    for seed, write in enumerate((write_digits, write_photos, write_signs)):
        write(inputs, np.random.default_rng(seed))
    write_networks(inputs)
    shutil.copytree(EXAMPLES / "pictograms", inputs / "pictograms")
