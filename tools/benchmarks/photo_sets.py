"""Sets of real photographs with a known context, written out as class folders.

Each gives a training folder and test images as (file, class, context). All but `waterbirds`
itself are built from Waterbirds' test split or from classes that no default was chosen on.
"""

import os
from functools import cache

import numpy as np
import pandas as pd
from PIL import Image

FAMILIES = {
    "sparrow": "sparrow|wren",
    "warbler": "warbler|vireo",
    "gull": "gull|tern",
    "diver": "grebe|merganser|loon|auklet|puffin|cormorant|guillemot",
}
OFFICE = ("backpack", "bike", "headphones", "mouse", "mug", "projector")


def written(folder, rows):
    for number, (file, label, context) in enumerate(rows.itertuples(index=False)):
        path = folder / label / f"{number}-{context}{file.suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            os.link(file, path)
    return folder


def some(rows, counts, seed=0):
    """`counts` maps (class, context) to how many of those to take."""
    groups = rows.groupby(["label", "context"])
    return pd.concat(
        groups.get_group(key).sample(n, random_state=seed) for key, n in counts.items()
    )


def biased(rows, homes, usual, rare):
    """Training rows, mostly in each class's home, and all the others."""
    keys = rows.groupby(["label", "context"]).groups
    train = some(rows, {key: usual if homes[key[0]] == key[1] else rare for key in keys})
    return train, rows.drop(train.index)


@cache
def birds(data, split):
    table = pd.read_csv(data / "waterbirds" / "metadata.csv").query(f"split == {split}")
    return pd.DataFrame(
        {
            "file": [data / "waterbirds" / name for name in table["img_filename"]],
            "label": np.array(["landbird", "waterbird"])[table["y"]],
            "context": np.array(["land", "water"])[table["place"]],
        }
    )


def _families(rows, families):
    names = rows["file"].map(lambda file: file.parent.name.lower())
    return pd.concat(rows[names.str.contains(p)].assign(label=k) for k, p in families.items())


def waterbirds(data, scratch):
    return birds(data, 0), birds(data, 2)


def equal_groups(data, scratch):
    return biased(birds(data, 2), {"landbird": "", "waterbird": ""}, 0, 200)


def species(data, scratch):
    """Twenty kinds of sparrow, on any background."""
    rows = birds(data, 2)
    rows = rows.assign(label=[file.parent.name[4:] for file in rows["file"]], context="any")
    rows = rows[rows["label"].str.contains("Sparrow")]
    train = rows.groupby("label").sample(18, random_state=0)
    return train, rows.drop(train.index)


def shared_surround(data, scratch):
    homes = {"sparrow": "land", "warbler": "land", "gull": "water", "diver": "water"}
    return biased(_families(birds(data, 2), FAMILIES), homes, 120, 3)


def _redrawn(rows, folder, draw):
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"{number}.jpg" for number in rows.index]
    for file, row in zip(files, rows.itertuples(), strict=True):
        draw(Image.open(row.file).convert("RGB"), row).save(file, quality=92)
    return rows.assign(file=files)


def _sample(data):
    rows = birds(data, 2)
    return some(rows, dict.fromkeys(rows.groupby(["label", "context"]).groups, 300))


def _trimmed(train, test):
    return pd.concat([train, test.groupby(["label", "context"]).sample(75, random_state=0)])


def close_ups(data, scratch):
    """The middle 45% of each side, which the bird mostly fills."""
    train, test = biased(_sample(data), {"landbird": "land", "waterbird": "water"}, 190, 10)

    def draw(image, row):
        return image.crop([round(n * end) for end in (0.275, 0.725) for n in image.size])

    rows = _redrawn(_trimmed(train, test), scratch / "cropped", draw)
    return rows.loc[train.index], rows.drop(train.index)


def second_object(data, scratch):
    """Backgrounds say nothing. The context is a mug or headphones, pasted into a corner."""
    rng, rows = np.random.default_rng(0), _sample(data)
    rows = rows.assign(context=rng.choice(["mug", "headphones"], len(rows)))
    train, test = biased(rows, {"landbird": "mug", "waterbird": "headphones"}, 190, 10)
    things = {
        c: sorted((data / "office" / "amazon" / c).glob("*.jpg")) for c in set(rows["context"])
    }

    def draw(image, row):
        side = min(image.size) * 2 // 5
        corner = [int(rng.integers(2)) * (n - side) for n in image.size]
        image.paste(Image.open(rng.choice(things[row.context])).resize((side, side)), corner)
        return image

    rows = _redrawn(_trimmed(train, test), scratch / "pasted", draw)
    return rows.loc[train.index], rows.drop(train.index)


def _office(data):
    places = {"amazon": "studio", "webcam": "field", "dslr": "field", "Caltech": "field"}
    files = [
        (file, name, context)
        for place, context in places.items()
        for name in OFFICE
        for file in sorted((data / "office" / place / name).glob("*.jpg"))[
            : 75 if context == "studio" else 25
        ]
    ]
    return pd.DataFrame(files, columns=["file", "label", "context"])


def studio_and_field(data, scratch):
    return biased(_office(data), dict(zip(OFFICE, ("studio", "field") * 3, strict=True)), 40, 1)


def studio(data, scratch):
    rows = _office(data).query("context == 'studio'")
    return biased(rows, dict.fromkeys(OFFICE, "studio"), 40, 0)


def _bar(data, part):
    files = sorted((data / "bar" / part).glob("*.jpg"))
    labels = [file.name.partition("_")[0] for file in files]
    return pd.DataFrame({"file": files, "label": labels, "context": part})


def bar(data, scratch):
    return _bar(data, "train"), _bar(data, "test")


def bar_100(data, scratch, seed):
    train, test = bar(data, scratch)
    return train.groupby("label").sample(100, random_state=seed), test
