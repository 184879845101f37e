"""Which snapshot stands for a run. No rule here sees test data."""

from collections.abc import Mapping, Sequence


def select(snapshots: Sequence[Mapping[str, float]], rule: str) -> int:
    """The index of the chosen snapshot. A tie goes to the later one."""
    measure = {
        "last": "step",
        "train-accuracy": "train_accuracy",
        "validation": "validation_accuracy",
    }[rule]
    return max(range(len(snapshots)), key=lambda index: (snapshots[index][measure], index))
