import logging

import pytest
import torch

from figureground.errors import FiguregroundError
from figureground.specs.config import read_yaml
from figureground.support import files
from figureground.support.messages import Progress
from figureground.support.seeding import Streams, uniform


def test_a_failed_write_leaves_the_old_file_and_no_scraps(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), files.atomic(path) as scratch:
        scratch.write_text("half")
        raise OSError("full")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_stream_depends_on_seed_name_and_step_alone():
    keys = [(0, "a", 1), (1, "a", 1), (0, "b", 1), (0, "a", 2), (0, "a", 1)]
    draws = [uniform(Streams(seed, torch.device("cpu"))(*name), 1).item() for seed, *name in keys]
    assert draws[0] == draws[-1]
    assert len(set(draws)) == 4


def test_time_left_counts_only_the_steps_of_this_attempt(monkeypatch, caplog):
    clock = iter([0, 5, 30])
    monkeypatch.setattr(
        "figureground.support.messages.time", type("Clock", (), {"monotonic": clock.__next__})
    )
    progress = Progress(total=100, done=50)
    with caplog.at_level(logging.INFO):
        progress.update(52)
        progress.update(60, "loss 1")
    assert caplog.messages == ["step 60/100 (60%), 0:02:00 left  loss 1"]


WESTERN = "café Größe ação ¿qué? 10°C m² m³ 5µm «ça» “été” l\u2019été pää Œuvre Ærø à naïve® nº1"


@pytest.mark.parametrize("name", ["ÅÄÖ", "åäö ÅÄÖåäö", "Øl", "x", WESTERN])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_text_reads_the_same_in_each_usual_encoding(tmp_path, name, encoding):
    for lines in (1, 500):
        keys = {f"key{number}": name for number in range(lines)}
        text = "".join(f"{key}: {name}\r\n" for key in keys)
        (tmp_path / "a.yaml").write_bytes(text.encode(encoding))
        assert files.read_text(tmp_path / "a.yaml") == text
    assert read_yaml(tmp_path / "a.yaml") == keys


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *[("кот", "cp1251"), ("собака", "koi8-r"), ("γάτα", "cp1253"), ("żółty", "cp1250")],
        *[("猫", "shift_jis"), ("止まれ", "shift_jis"), ("止まれ", "iso2022_jp"), ("狗", "gbk")],
        *[("停止", "big5"), ("고양이", "euc_kr"), ("café", "mac_roman"), ("Größe", "mac_roman")],
        ("café", "cp850"),
    ],
)
def test_text_in_another_encoding_is_refused_by_its_line(tmp_path, name, encoding):
    (tmp_path / "a").write_bytes(f"path,label\nb.png,{name}\nc.png,z\n".encode(encoding))
    with pytest.raises(FiguregroundError, match="line 2: its encoding"):
        files.read_text(tmp_path / "a")
