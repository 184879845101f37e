"""Turns drawings into the templates that the renderer takes."""

from dataclasses import replace

import numpy as np

from figureground.data.store import Store


def prepare_glyphs(drawings: Store) -> Store:
    """Make every glyph light on dark. The paper of a drawing is the tone of its border."""
    images = np.array(drawings.images)
    border = np.concatenate([images[..., 0], images[..., -1], images[:, :, 0], images[:, :, -1]], 2)
    on_light = np.median(border, axis=(1, 2)) > 127
    images[on_light] = 255 - images[on_light]
    return replace(drawings, images=images)
