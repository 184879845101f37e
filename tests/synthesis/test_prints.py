import torch

from figureground.synthesis.settings import Conditions
from figureground.synthesis.signs import prints, scenes
from figureground.synthesis.signs.decoys import decoys
from figureground.synthesis.signs.prints import Sheets

RED, BLUE = (200, 0, 0), (0, 0, 200)


def cross(ink, bar=None):
    artwork = torch.zeros(4, 60, 60, dtype=torch.uint8)
    artwork[:, 20:40] = torch.tensor([*(bar or ink), 255])[:, None, None]
    artwork[:, :, 20:40] = torch.tensor([*ink, 255])[:, None, None]
    return artwork


def test_a_mark_has_one_ink_and_no_plate(signs):
    assert prints.inks_of([cross(RED)]).any()
    assert not prints.inks_of([cross(RED, BLUE)]).any()
    assert Sheets.of(torch.tensor(signs.images), 24).inks is None


def test_colour_that_tells_two_drawings_apart_is_kept():
    assert not prints.inks_of([cross(RED), cross(BLUE)]).any()


def test_decoys_leave_a_mark_free_to_be_printed_in_other_inks():
    artwork = cross(RED)[None]
    made, _ = decoys(artwork, Sheets.of(artwork, 24).is_one_ink(), 200, seed=0)
    inks = Sheets.of(torch.cat([artwork, made]), 24, own=1).inks
    assert inks[0].any() and inks[1:].any()
    is_cross = (made[:, 3] == artwork[:, 3]).flatten(1).all(1)
    colours = [drawing[:3, drawing[3] > 0].unique(dim=1).shape[1] for drawing in made[is_cross]]
    assert min(colours) > 1


def test_a_dark_mark_is_also_printed_pale():
    sheets, rows = Sheets.of(cross((0, 0, 0))[None], 32), torch.zeros(200, dtype=torch.long)

    def printed(on_top=0, **conditions):
        rng, boxes = torch.Generator().manual_seed(0), torch.zeros(200, 4)
        return scenes.printed(sheets, rows, boxes, 32, Conditions(**conditions), rng, on_top)

    def pale(**conditions):
        return (printed(**conditions)[0][:, :, 16, 16].mean(1) > 0.6).float().mean()

    assert pale(inks=0) == pale(fade=0) == 0
    assert 0.25 < pale() < 0.45
    corners = printed(on_top=100)[1][:, 0, 2, 2]
    assert corners[:100].any() and not corners[100:].any()
