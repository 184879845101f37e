import logging

import pytest
import torch

from figureground.errors import FiguregroundError
from figureground.methods._adam import FusedAdam
from figureground.support import files, registry
from figureground.support.provenance import Stopwatch
from figureground.training.loop import Checkpoint, evenly_spaced, fit
from figureground.training.selection import select

SOLVED = ("product", "cue-removal")  # in one step
METHODS = [name for name in registry.names("methods") if name not in SOLVED]


class Killed(Exception):
    pass


def train(method, folder, fingerprint="a", die_at=None, stopwatch=None):
    """Returns the history and the steps that this attempt took."""
    taken, real = [], method.step

    def step(index):
        if index == die_at:
            raise Killed
        taken.append(index)
        return real(index)

    method.step = step
    checkpoint = Checkpoint(folder / "checkpoint", fingerprint, interval=0)
    return fit(method, checkpoint, stopwatch or Stopwatch(), 4, lambda at: {"half": at / 2}), taken


def same_state(one, other):
    return all(torch.equal(v, other.state_dict()[k]) for k, v in one.state_dict().items())


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, {}) for name in METHODS]
    + [("context-agnostic", {"network": "digit-net", "frozen_norm": False, "pgd_steps": 0})],
)
def test_a_killed_training_resumes_bit_for_bit(make_method, tmp_path, monkeypatch, name, options):
    monkeypatch.setattr("figureground.training.loop.CURVE_POINTS", 3)  # die between two points
    unbroken = make_method(name, **options)
    expected = fit(
        unbroken, Checkpoint(tmp_path / "x", "a"), Stopwatch(), 4, lambda at: {"half": at / 2}
    )
    with pytest.raises(Killed):
        train(make_method(name, **options), tmp_path, die_at=9)

    resumed = make_method(name, **options)
    history, taken = train(resumed, tmp_path)
    assert taken[0] == 9
    assert same_state(resumed, unbroken)
    assert history == expected


@pytest.mark.parametrize("name", METHODS)
def test_another_seed_gives_other_weights(make_method, name):
    one, other = make_method(name, seed=0), make_method(name, seed=1)
    assert same_state(one, make_method(name, seed=0))
    assert not same_state(one, other)


@pytest.mark.parametrize("fault", ["other job", "truncated"])
def test_an_unusable_checkpoint_is_named_and_ignored(make_method, tmp_path, caplog, fault):
    with pytest.raises(Killed):
        train(make_method("erm"), tmp_path, "b" if fault == "other job" else "a", die_at=3)
    path = tmp_path / "checkpoint"
    if fault == "truncated":
        path.write_bytes(path.read_bytes()[:-100])
    with caplog.at_level(logging.WARNING):
        _, taken = train(make_method("erm"), tmp_path)
    assert taken[0] == 0
    assert str(path) in caplog.text


def test_time_before_a_kill_is_counted(make_method, tmp_path):
    first, second = Stopwatch(), Stopwatch()
    first.earlier = {"seconds": 1000, "cpu_seconds": 2000}
    with pytest.raises(Killed):
        train(make_method("erm"), tmp_path, die_at=3, stopwatch=first)
    train(make_method("erm"), tmp_path, stopwatch=second)
    assert second.read()["cpu_seconds"] >= 2000


def test_divergence_names_the_setting_to_change(make_method, tmp_path):
    with pytest.raises(FiguregroundError, match=r"diverged.*optimiser\.lr"):
        train(make_method("erm", optimiser={"lr": 1e30}), tmp_path)


def test_snapshots_end_at_the_last_step():
    assert evenly_spaced(4, 10) == {3, 5, 8, 10}
    assert evenly_spaced(10, 3) == {1, 2, 3}


def test_selection_rules(tmp_path):
    snapshots = [{"step": n, "train_accuracy": a} for n, a in enumerate([80, 99, 99, 95])]
    files.write_document(tmp_path / "record.json", "record", {"results": {"snapshots": snapshots}})
    chosen = [select({"train": tmp_path}, rule)[0].index for rule in ("last", "train-accuracy")]
    assert chosen == [3, 2]


def test_every_parameter_group_follows_the_schedule(make_method):
    method = make_method("erm", optimiser={"lr": 0.1, "decay_at": [0.5], "decay": 0.1})
    extra = torch.nn.Parameter(torch.ones(1))
    method.optimisers[0].param_groups.append({"params": [extra], "lr": 1})
    method.descend(0.9)
    assert [group["lr"] for group in method.optimisers[0].param_groups] == pytest.approx([0.01] * 2)


def test_our_adam_gives_the_weights_of_torchs():
    def trained(make):
        torch.manual_seed(0)
        network, unused = torch.nn.Linear(5, 3), torch.nn.Parameter(torch.ones(2))
        optimiser = make([*network.parameters(), unused])
        for _ in range(5):
            optimiser.zero_grad()
            network(torch.randn(8, 5)).square().mean().backward()
            optimiser.step()
        return torch.cat([weight.flatten() for weight in (*network.parameters(), unused)])

    ours = trained(lambda weights: FusedAdam(weights, 0.1, 0.5, 0.01))
    theirs = trained(
        lambda w: torch.optim.Adam(w, 0.1, (0.5, 0.999), weight_decay=0.01, fused=True)
    )
    assert torch.equal(ours, theirs)
