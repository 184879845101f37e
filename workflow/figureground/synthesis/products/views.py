"""All the images that an encoder is shown of one catalogue picture or logo."""

import numpy as np
from PIL import Image

from figureground.support.seeding import derive
from figureground.synthesis.masks import Picture
from figureground.synthesis.products.composites import LAYOUTS, scene_of_product
from figureground.synthesis.products.logos import crop_of_logo


def views(
    template: Picture,
    backgrounds: Picture | None,
    size: int,
    composites: int,
    rotation: float,
    seed: int,
    artwork: str = "product",
) -> list[Picture]:
    """The picture itself, and then composites, which are seeded by its content.

    `template` is RGBA, and `rotation` a standard deviation in degrees.
    """
    picture = Image.fromarray(template[:3].transpose(1, 2, 0)).resize((size, size))
    found, key = [np.asarray(picture).transpose(2, 0, 1)], derive(seed, template.tobytes())
    for number in range(composites):
        layout, rng = LAYOUTS[number % len(LAYOUTS)], np.random.default_rng([key, number])
        if artwork == "logo":
            found.append(crop_of_logo(template, size, rotation, backgrounds, rng))
        else:
            found.append(scene_of_product(template, layout, size, rotation, backgrounds, rng))
    return found
