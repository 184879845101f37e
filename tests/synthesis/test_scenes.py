import numpy as np
import pytest
import torch

from figureground.synthesis import masks
from figureground.synthesis.settings import Conditions
from figureground.synthesis.signs import scenes
from figureground.synthesis.signs.prints import Sheets

CALM = Conditions(**dict.fromkeys(Conditions.model_fields, 0))


def picture(paper, edge, face):
    pixels = np.empty((20, 20, len(paper)), np.uint8)
    pixels[:], pixels[4:16, 4:16], pixels[6:14, 6:14] = paper, edge, face
    return pixels.transpose(2, 0, 1)


@pytest.mark.parametrize("paper", [(255, 255, 255), (0, 0, 0), (200, 205, 200)])
def test_a_pale_edge_and_all_it_encloses_are_artwork(paper):
    drawing = picture(paper, (255, 230, 60), paper)
    assert masks.cut_out(drawing)[3].sum() == 255 * 12 * 12


def test_the_papers_mask_loses_a_pale_edge():
    white = (255, 255, 255)
    assert not masks.bright_flood(picture(white, (255, 230, 60), white)).any()
    assert masks.bright_flood(picture(white, (200, 0, 0), white)).sum() == 12 * 12


@pytest.mark.parametrize(("edge", "face"), [((200, 0, 0, 255), 255), ((255, 255, 255, 255), 40)])
def test_an_enclosed_transparent_area_becomes_a_face_that_contrasts(edge, face):
    artwork = masks.cut_out(picture((0, 0, 0, 0), edge, (0, 0, 0, 0)))
    assert artwork[:, 10, 10].tolist() == [face, face, face, 255]
    assert artwork[3, 0, 0] == 0


def test_a_coloured_square_sign_is_artwork_to_its_edges():
    assert masks.cut_out(picture((0, 60, 200), (255, 255, 255), (0, 0, 0)))[3].all()


def test_artwork_fills_its_box_whatever_its_margin_and_shape():
    artwork = torch.zeros(1, 4, 60, 60, dtype=torch.uint8)
    artwork[:, [0, 3], 20:30, 10:50] = 255
    sheets, rng = Sheets.of(artwork, 48), torch.Generator().manual_seed(0)
    assert sheets.proportions.exp().tolist() == [[1, pytest.approx(0.25)]]
    box = torch.tensor([[0.25, -0.5, np.log(0.5), np.log(0.25)]], dtype=torch.float32)
    (shot,) = scenes.shoot(sheets, torch.tensor([0]), box, torch.zeros(1, 3, 64, 64), CALM, rng)
    rows, columns = (shot[0] > (shot[0].max() + shot[0].min()) / 2).nonzero().T
    found = [columns.min(), columns.max() + 1, rows.min(), rows.max() + 1]
    assert [int(edge) for edge in found] == pytest.approx([24, 56, 8, 24], abs=1)


@pytest.mark.parametrize("effect", Conditions.model_fields)
def test_each_condition_changes_the_photographs(signs, effect):
    artwork = torch.tensor(signs.images)
    artwork[0, :3], artwork[0, 3, 20:] = 0, artwork[0, 3, 20:] * (torch.arange(96) % 48 < 20)
    sheets, rows = Sheets.of(artwork, 24), torch.arange(32) % 4  # the first is a mark
    boxes, backdrops = torch.full((32, 4), -0.1), torch.full((32, 3, 24, 24), 0.3)
    shots = [
        scenes.shoot(sheets, rows, boxes, backdrops, conditions, torch.Generator().manual_seed(0))
        for conditions in (Conditions(), Conditions(**{effect: 0}))
    ]
    assert not torch.equal(*shots)
    assert all(0 <= shot.min() < shot.max() <= 1 for shot in shots)


def test_thin_strokes_are_never_worn_away():
    artwork = torch.zeros(1, 4, 128, 128, dtype=torch.uint8)
    artwork[:, 3, :, [*range(6), *range(61, 67), *range(122, 128)]] = 255
    rows, rng = torch.zeros(64, dtype=torch.long), torch.Generator().manual_seed(0)
    colours, opacity = scenes.printed(
        Sheets.of(artwork, 96), rows, torch.zeros(64, 4), 96, Conditions(fade=0, weight=0), rng
    )
    assert (opacity * (1 - colours)).mean((1, 2, 3)).min() > 0.03
