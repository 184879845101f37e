import csv

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import figureground
from figureground import Classifier, FiguregroundError
from figureground.cli import app
from figureground.data.images import videos
from figureground.data.images.limits import Broken

RED, BLUE = (np.full((32, 48, 3), colour, np.uint8) for colour in ((255, 0, 0), (0, 0, 255)))


@pytest.fixture
def model(tmp_path):
    Classifier("pixel-net", (3, 8, 8), "ab").save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("name", ["clip.mp4", "100%d größer.MOV", "clip.avi", "clip.mkv"])
def test_frames_come_in_order_in_rgb_with_their_times(write_video, tmp_path, name):
    path = write_video(tmp_path / name, [RED] * 3 + [BLUE] * 4)
    found = list(videos.frames(path, every=2))
    assert [(frame.number, frame.time) for frame in found] == [(0, 0), (2, 0.2), (4, 0.4), (6, 0.6)]
    assert [frame.pixels.mean((1, 2)).argmax() for frame in found] == [0, 0, 2, 2]
    assert found[0].pixels.shape == (3, 32, 48)


def test_a_phones_video_is_turned_upright(write_video, tmp_path):
    path = write_video(tmp_path / "phone.mp4", [np.concatenate([RED, BLUE], 1)] * 2)
    content = bytearray(path.read_bytes())
    matrix = content.index(b"tkhd") + 44
    quarter_turn = np.array([0, 1, 0, -1, 0, 0, 0, 0, 2**14], ">i4") * 2**16
    content[matrix : matrix + 36] = quarter_turn.astype(">i4").tobytes()
    path.write_bytes(content)
    pixels = next(videos.frames(path)).pixels
    assert pixels.shape == (3, 96, 32)
    assert (pixels[:, 5, 16].argmax(), pixels[:, -5, 16].argmax()) == (0, 2)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "no video"),
        (b"ffconcat version 1.0\nfile other.avi\n", "no video"),
        (b"\0\0\0\x18ftypmp42" + bytes(99), "damaged"),
    ],
)
def test_a_file_that_is_no_video_is_refused(write_video, tmp_path, content, reason):
    write_video(tmp_path / "other.avi", [RED])
    (tmp_path / "clip.mp4").write_bytes(content)
    with pytest.raises(Broken, match=reason):
        next(videos.frames(tmp_path / "clip.mp4"))


def test_predict_answers_a_frame_as_it_would_that_photo(model, write_video, tmp_path):
    path = write_video(tmp_path / "clip.avi", [RED, BLUE] * 40)
    rows = figureground.predict(model, path)
    stills = figureground.predict(model, [frame.pixels for frame in videos.frames(path)])
    assert [row["frame"] for row in rows] == list(range(80))
    assert [r["confidence"] for r in rows] == pytest.approx([r["confidence"] for r in stills])
    assert rows[0]["confidence"] != rows[1]["confidence"]
    with pytest.raises(FiguregroundError, match="every: "):
        figureground.predict(model, path, every=0)


def test_only_a_video_adds_columns(model, write_video, tmp_path):
    Image.fromarray(RED).save(photo := tmp_path / "photo.png")
    path = write_video(tmp_path / "clip.mp4", [RED] * 6)
    words = ["predict", str(model), str(photo)]
    assert CliRunner().invoke(app, words).stdout.splitlines()[0] == "path,label,confidence"
    lines = CliRunner().invoke(app, [*words, str(path), "--every", "5"]).stdout.splitlines()
    places = [(row["path"], row["frame"], row["time"]) for row in csv.DictReader(lines)]
    assert places == [(str(photo), "", ""), (str(path), "0", "0.0"), (str(path), "5", "0.5")]


def test_a_video_that_is_cut_short_gives_its_rows_and_fails(model, write_video, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (40, 32, 48, 3), np.uint8)
    path = write_video(tmp_path / "clip.avi", noise)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    done = CliRunner().invoke(app, ["predict", str(model), str(path)])
    assert done.exit_code == 1
    assert 5 < len(done.stdout.splitlines()) < 30
    assert "clip.avi: it is cut short" in done.stderr
