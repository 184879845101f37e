"""Tests the names of cues on ten marks that the list of phrases was not written for.

    python -m tools.benchmarks.cue_names RESULTS

RESULTS holds a run of the study `shortcuts`, whose unmarked test photos are drawn on. The marks and
the words that count as right were fixed without a look at the list. Do not add phrases for them.
"""

import argparse
import random
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from figureground.data.store import Store
from figureground.model.encoders.siglip import image_text_encoder
from figureground.shortcuts import naming
from figureground.specs import backbones
from figureground.studies.cues import NAMER
from tools.benchmarks.cues import evaluation, keep


def barcode(pen, rng, x, y):
    pen.rectangle((x - 38, y - 20, x + 38, y + 20), "white")
    place = x - 33
    while place < x + 31:
        pen.rectangle((place, y - 16, place + (width := rng.randint(0, 2)), y + 16), "black")
        place += width + rng.randint(2, 4)


def qr_code(pen, rng, x, y):
    pen.rectangle((x - 25, y - 25, x + 24, y + 24), "white")
    for left, top in ((x - 21 + 2 * i, y - 21 + 2 * j) for i in range(21) for j in range(21)):
        pen.rectangle((left, top, left + 1, top + 1), rng.choice(["black", "white"]))
    for left, top in ((x - 21, y - 21), (x + 7, y - 21), (x - 21, y + 7)):
        for inset, colour in ((-2, "white"), (0, "black"), (2, "white"), (4, "black")):
            pen.rectangle((left + inset, top + inset, left + 13 - inset, top + 13 - inset), colour)


def arrow(pen, rng, x, y):
    way = rng.choice([-1, 1])
    pen.line((x - 35 * way, y, x + 15 * way, y), "red", 7)
    pen.polygon([(x + 35 * way, y), (x + 12 * way, y - 14), (x + 12 * way, y + 14)], "red")


def redaction(pen, rng, x, y):
    pen.rectangle((x - 55, y - 11, x + 55, y + 11), "black")


def emoji(pen, rng, x, y):
    pen.circle((x, y), 24, "gold", "black")
    for side in (-9, 9):
        pen.circle((x + side, y - 7), 3, "black")
    pen.arc((x - 14, y - 10, x + 14, y + 15), 20, 160, "black", 3)


def grid(pen, rng, x, y):
    for place in range(x % 28, 224, 28):
        pen.line((place, 0, place, 224), "white")
        pen.line((0, place, 224, place), "white")


def crosshair(pen, rng, x, y):
    pen.circle((x, y), 24, None, "lime", 2)
    pen.line((x - 36, y, x + 36, y), "lime", 2)
    pen.line((x, y - 36, x, y + 36), "lime", 2)


def play_button(pen, rng, x, y):
    pen.circle((112, 112), 26, (30, 30, 30), "white", 2)
    pen.polygon([(103, 99), (103, 125), (127, 112)], "white")


def fence(pen, rng, x, y):
    for place in range(x % 36 - 252, 224, 36):
        pen.line((place, 0, place + 224, 224), (150, 150, 155), 3)
        pen.line((place + 224, 0, place, 224), (150, 150, 155), 3)


def scratches(pen, rng, x, y):
    for _ in range(9):
        left, top = rng.uniform(0, 224), rng.uniform(0, 100)
        pen.line((left, top, left + rng.uniform(-30, 30), top + rng.uniform(60, 160)), "white")


#: Each mark, with the words of which a right name has one.
MARKS = {
    barcode: ("barcode", "bar code"),
    qr_code: ("qr", "barcode", "bar code"),
    arrow: ("arrow",),
    redaction: ("black bar", "black box", "black rectangle", "redact", "censor"),
    emoji: ("emoji", "smiley", "sticker"),
    grid: ("grid",),
    crosshair: ("crosshair", "cross", "target", "reticle"),
    play_button: ("play button", "video", "icon"),
    fence: ("fence", "mesh", "grid"),
    scratches: ("scratch", "white lines", "streak"),
}
#: The sets that the marks go on in turn, each with the context of the photos to take.
BASES = (("stamp", "clean"), ("faces", "woman"), ("ink", "clean"))


def marked(photo, mark, rng):
    image = Image.fromarray(photo.transpose(1, 2, 0))
    mark(ImageDraw.Draw(image), rng, rng.randint(55, 169), rng.randint(40, 184))
    return np.asarray(image).transpose(2, 0, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    root, encoder = parser.parse_args().results, image_text_encoder(NAMER)
    texts, each, found = naming.embedded(backbones.locate(NAMER).identity), naming.SAMPLE // 4, {}
    for number, (name, context) in enumerate(BASES):
        store = Store.open(root / evaluation(name, 0).inputs["test"].inputs["data"].folder)
        pools = [np.flatnonzero((store.labels == k) & (store.contexts == context)) for k in (0, 1)]
        plain = np.concatenate([pool[:each] for pool in pools])
        drawn_on = np.concatenate([pool[each : 2 * each] for pool in pools])
        labels, sides = store.labels[np.r_[plain, drawn_on]], np.arange(4 * each) >= 2 * each
        without = encoder.embed_images(store.images[plain]).numpy()
        for mark in list(MARKS)[number :: len(BASES)]:
            rng = random.Random(0)
            photos = np.stack([marked(store.images[row], mark, rng) for row in drawn_on])
            images = np.concatenate([without, encoder.embed_images(photos).numpy()])
            named = naming.name_cue(images, texts, naming.phrases(), sides, labels)
            names = named.positive if named.is_positive else named.negative
            is_right = named.is_positive and any(w in n.lower() for w in MARKS[mark] for n in names)
            found[mark.__name__] = {"on": name, "names": names, "is_right": is_right}
            print(mark.__name__, found[mark.__name__], flush=True)
    keep("names", found)


if __name__ == "__main__":
    main()
