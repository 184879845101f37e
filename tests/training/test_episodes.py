import pytest
import torch

from figureground.data.subsets import draw_episodes
from figureground.errors import FiguregroundError
from figureground.support.jobs import JobContext
from figureground.training.jobs import fit_stage

CLASSES = [f"{group}/{number}" for group in "abc" for number in range(6)]


def groups(episodes):
    return {name[0] for classes in episodes for name in classes}


def test_development_and_test_episodes_share_no_group():
    assert groups(draw_episodes(CLASSES, 0, 5, 9, ["a"], inside=True)) == {"a"}
    assert groups(draw_episodes(CLASSES, 0, 5, 9, ["a"], inside=False)) == {"b", "c"}


def test_an_episode_depends_on_the_seed_and_not_on_the_count():
    few, many, other = (
        draw_episodes(CLASSES, s, 5, n, [], False) for s, n in [(0, 2), (0, 9), (1, 2)]
    )
    assert few == many[:2] != other
    assert {len(set(classes)) for classes in many} == {5}


def test_too_many_ways():
    with pytest.raises(FiguregroundError, match="ways: 7 is more than the 6 classes"):
        draw_episodes(CLASSES, 0, 7, 1, ["a"], inside=True)


def test_a_killed_job_skips_its_finished_episodes_and_ends_the_same(printed, tmp_path):
    printed.save(tmp_path / "data")
    episodes = {"ways": 3, "count": 3, "groups": [], "inside": False}
    options = {"updates": 3, "batch_size": 8}
    settings = {
        "method": "stroke",
        "options": options,
        "seed": 0,
        "snapshots": 1,
        "episodes": episodes,
    }

    def attempt(name, die_in=None):
        kept = []

        def keep(method, folder):
            if folder.name == die_in:
                raise KeyboardInterrupt
            kept.append(folder.name)

        inputs = {"data": tmp_path / "data"}
        stage = JobContext(settings, "f", tmp_path, tmp_path / name, inputs, "cpu", 1, 0, None)
        try:
            fit_stage(stage, keep)
        finally:
            torch.set_flush_denormal(False)
        weights = [path.read_bytes() for path in sorted(stage.folder.rglob("model.safetensors"))]
        return kept, (weights, stage.results)

    with pytest.raises(KeyboardInterrupt):
        attempt("broken", die_in="episode1")
    kept, outcome = attempt("broken")
    assert kept == ["episode1", "episode2"]
    assert outcome == attempt("unbroken")[1]
    assert len(set(outcome[0])) == 3
