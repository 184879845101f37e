"""Tells the names of splits, such as `Training_Set` or `seg_test`, from those of classes.

Deals images into training, validation and test sets, class by class.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from figureground.data.layouts.entries import SPLITS, Entry
from figureground.data.layouts.names import the
from figureground.errors import FiguregroundError

_WORDS = "|".join(sorted((word for word in SPLITS if word.isalpha()), key=len, reverse=True))
_FILLER = r"(?:data)?sets?|data|split|images?|imgs?|photos|samples|labels?|dir"
_NAME = re.compile(rf"(?:(.*?)_)??({_WORDS})(?:_?(?:{_FILLER}))*(?:_(.*)|(\d+))?")


def _parts(name: str) -> tuple[str, str]:
    """The split that a name mentions, and the rest of the name."""
    plain = re.sub(r"[\s_.-]+", "_", name.strip().casefold())
    plain = re.sub(r"(hold|held)_out", r"\1out", plain)
    if not (match := _NAME.fullmatch(plain)):
        return "", ""
    rest = [word for word in (match[1], match[3], match[4]) if word]
    return SPLITS[match[2]], "_".join(word for word in rest if not re.fullmatch(_FILLER, word))


def split_of(name: str) -> str:
    """`train`, `validation`, `test`, or empty."""
    split, rest = _parts(name)
    return SPLITS.get(name.casefold()) or ("" if rest else split)


def mentioned_in(name: str) -> str:
    """As `split_of`, but whatever else the name says."""
    return _parts(name)[0]


def of_folders(folders: Sequence[Path]) -> dict[Path, str]:
    """`seg_train` is a split beside `seg_test`, and `train_station` a class beside `test_tube`."""
    parts = {folder: _parts(folder.name) for folder in folders}
    named = {folder: part for folder, part in parts.items() if part[0]}
    splits = {}
    for folder, (split, rest) in named.items():
        beside = {ending for other, ending in named.values() if other != split}
        if not rest or rest in beside or (rest.isdigit() and "" in beside):
            splits[folder] = split
    held_out = [folder for folder in splits if re.search("h[oe]ld", folder.name.casefold())]
    others = {split for folder, split in splits.items() if folder not in held_out}
    if "test" in others and "validation" not in others:
        splits |= dict.fromkeys(held_out, "validation")
    return splits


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


def split(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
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
    class_sizes, members = Counter(entry.label for entry in entries), defaultdict(list)
    for leader, entry in zip(leaders, entries, strict=True):
        if leader not in held:
            members[leader].append(entry.label)
    strata: dict[str, dict[int, int]] = defaultdict(dict)
    for leader in sorted(members, key=lambda n: _shuffled(entries[n].item or entries[n].checksum)):
        rarest = min(members[leader], key=class_sizes.__getitem__)  # an item may span classes
        strata[rarest][leader] = len(members[leader])
    for sizes in strata.values():
        held |= _hold_out(sizes, wanted)
    parts: dict[str, list[Entry]] = {"train": [], "validation": [], "test": []}
    for leader, entry in zip(leaders, entries, strict=True):
        dealt = held.get(leader, "train")
        parts[dealt if dealt in wanted or not entry.split else entry.split].append(entry)
    return parts


def _hold_out(sizes: dict[int, int], shares: dict[str, float]) -> dict[int, str]:
    """Of one class's groups, those that fit each part's share; at least its smallest."""
    left, held, total = dict(sizes), {}, sum(sizes.values())
    for number, (part, share) in enumerate(shares.items()):
        room, spare = round(share * total), len(left) - (len(shares) - number)
        taken: list[int] = []
        for leader, size in left.items():
            if size <= room and len(taken) < spare:
                taken.append(leader)
                room -= size
        if not taken and len(left) > 1:
            taken = [min(left, key=left.__getitem__)]
        for leader in taken:
            held[leader] = part
            del left[leader]
    return held


def _shuffled(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
