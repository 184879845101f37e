"""The marks that the study `shortcuts` plants on photographs."""

import math
import random
from collections.abc import Callable

from PIL import Image, ImageDraw, ImageFilter, ImageFont

#: The side of the square photographs that are marked.
SIDE = 224

Mark = Callable[[Image.Image, random.Random], Image.Image]


def plain(image: Image.Image, rng: random.Random) -> Image.Image:
    return image


def pen_dots(image: Image.Image, rng: random.Random) -> Image.Image:
    """Three to five violet dots in a ring, as surgeons mark a lesion (Winkler et al. 2019)."""
    opacity = Image.new("L", image.size)
    pen, first, dots = ImageDraw.Draw(opacity), rng.uniform(0, math.tau), rng.randint(3, 5)
    for dot in range(dots):
        angle = first + math.tau * dot / dots + rng.uniform(-0.3, 0.3)
        radius, wide, tall = rng.uniform(75, 100), rng.uniform(6, 12), rng.uniform(6, 12)
        x, y = SIDE / 2 + radius * math.cos(angle), SIDE / 2 + radius * math.sin(angle)
        pen.ellipse((x - wide, y - tall, x + wide, y + tall), fill=rng.randint(150, 220))
    violet = Image.new("RGB", image.size, (85, 40, 150))
    return Image.composite(violet, image, opacity.filter(ImageFilter.GaussianBlur(2)))


def date_stamp(image: Image.Image, rng: random.Random) -> Image.Image:
    """A camera's orange date, at the lower right."""
    year, month, day = rng.randint(2003, 2015), rng.randint(1, 12), rng.randint(1, 28)
    text, font = f"{year}/{month:02}/{day:02}", ImageFont.load_default(14)
    pen, orange, brown = ImageDraw.Draw(image), (255, 140, 0), (70, 35, 0)
    pen.text((210, 208), text, orange, font, anchor="rs", stroke_width=1, stroke_fill=brown)
    return image


def agency_name(image: Image.Image, rng: random.Random) -> Image.Image:
    """A translucent white name across the picture, at a place that varies."""
    opacity, place = Image.new("L", image.size), (rng.uniform(95, 130), rng.uniform(40, 185))
    font = ImageFont.load_default(28)
    ImageDraw.Draw(opacity).text(place, "DermaStock", 140, font, anchor="mm", stroke_width=0.5)
    return Image.composite(Image.new("RGB", image.size, "white"), image, opacity)
