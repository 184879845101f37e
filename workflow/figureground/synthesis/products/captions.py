"""The phrases by which an image-text encoder is told the names of products and logos."""

import re
from collections.abc import Sequence

#: The file of their embeddings.
FILE = "captions.npy"
PATTERNS = {"product": "a photo of {}.", "logo": "the {} logo."}
#: Names that say nothing. A class's name counts as far as it fits its picture better than these.
CONTROLS = ("sku 1042", "item 7", "class b", "img 0385", "x9 tq 55", "something")


def captions(names: Sequence[str], artwork: str) -> list[str]:
    """A caption for each name, and then one for each of the `CONTROLS`."""
    words = [re.sub(r"[\s_-]+", " ", name).strip() for name in names]
    return [PATTERNS[artwork].format(each) for each in (*words, *CONTROLS)]
