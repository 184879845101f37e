"""Turns drawings into the templates that the renderer takes."""

from dataclasses import replace

import numpy as np
from skimage import morphology

from figureground.data.store import Store


def prepare_glyphs(drawings: Store, stroke_width: int | None = None) -> Store:
    """Make every glyph light on dark, and redraw its lines `stroke_width` pixels wide if given.

    The paper of a drawing is the tone of its border.
    """
    images = np.array(drawings.images)
    border = np.concatenate([images[..., 0], images[..., -1], images[:, :, 0], images[:, :, -1]], 2)
    on_light = np.median(border, axis=(1, 2)) > 127
    images[on_light] = 255 - images[on_light]
    if stroke_width:
        for glyph in images[:, 0]:
            skeleton = morphology.skeletonize(glyph > glyph.max() / 2)
            glyph[:] = 255 * morphology.isotropic_dilation(skeleton, (stroke_width - 1) / 2)
    return replace(drawings, images=images)
