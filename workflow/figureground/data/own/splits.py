"""Deals images into training, validation and test sets, class by class."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from figureground.data.own.entries import Entry
from figureground.data.own.names import the
from figureground.errors import FiguregroundError

SHARES = {"test": 0.2, "validation": 0.1}


def groups(entries: Sequence[Entry]) -> list[int]:
    """For each image, the first of those that share an item or a file's content with it."""
    first: dict[tuple[str, str], int] = {}
    leader = list(range(len(entries)))

    def find(row: int) -> int:
        while leader[row] != row:
            leader[row] = leader[leader[row]]
            row = leader[row]
        return row

    for row, entry in enumerate(entries):
        for key in (("item", entry.item), ("content", entry.checksum)):
            if key[1]:
                one, other = sorted((find(first.setdefault(key, row)), find(row)))
                leader[other] = one
    return [find(row) for row in range(len(entries))]


def straddling(entries: Sequence[Entry]) -> list[str]:
    """The items that the user has put in more than one split."""
    splits = defaultdict(set)
    for entry in entries:
        if entry.item and entry.split:
            splits[entry.item].add(entry.split)
    return [item for item, found in splits.items() if len(found) > 1]


def deal(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Keep the user's splits, and take those that are missing out of the training images.

    The order is by content, so that adding an image moves few others.
    """
    if items := straddling(entries):
        raise FiguregroundError(
            f"More than one split has {the('item', items)}, which would flatter every figure. "
            "Give all images of an item one split, or none."
        )
    leaders = groups(entries)
    held = {n: e.split for n, e in zip(leaders, entries, strict=True) if e.split in SHARES}
    wanted = {part: share for part, share in SHARES.items() if part not in held.values()}
    sizes: dict[str, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for leader in leaders:
        if leader not in held:
            sizes[entries[leader].label][leader] += 1
    for members in sizes.values():
        queue = sorted(members, key=lambda n: _shuffled(entries[n].item or entries[n].checksum))
        for part, share in wanted.items():
            room = max(1, round(share * sum(members.values())))
            while room > 0 and len(queue) > 1:
                leader = queue.pop()
                held[leader], room = part, room - members[leader]
    parts: dict[str, list[Entry]] = {"train": [], "validation": [], "test": []}
    for leader, entry in zip(leaders, entries, strict=True):
        dealt = held.get(leader, "train")
        parts[dealt if dealt in wanted or not entry.split else entry.split].append(entry)
    return parts


def _shuffled(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
