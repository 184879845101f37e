import numpy as np

from figureground.shortcuts.colour_names import own_colours


def marks(*inks, paper=0):
    images = np.full((len(inks), 3, 8, 8), paper, np.uint8)
    images[:, :, 2:6, 3] = np.reshape(inks, (-1, 3, 1))
    return images


def test_a_colour_is_named_only_if_it_is_that_of_one_group():
    red, blue, navy, green = (220, 20, 30), (30, 90, 230), (10, 20, 110), (40, 160, 50)
    groups = {
        "red": marks(red, red, paper=255),
        "brown": marks((120, 70, 30)),
        "shared": marks(blue),
        "shared too": marks(navy),
        "mixed": marks(green, red),
        "grey": marks((130, 128, 128)),
        "empty": marks(),
    }
    assert own_colours(list(groups.values())) == ["red", "brown", None, None, None, None, None]
