"""Training, validation and test splits: recognising a user's own, and making those that lack.

A split's name, such as `Training_Set` or `seg_test`, is told from that of a class. Our own split
is made class by class, and keeps together the images of one item and the copies of one photo.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from figureground.data.duplicates import near_copies
from figureground.data.layouts.entries import SPLITS, Entry, signatures
from figureground.data.layouts.names import the
from figureground.errors import FiguregroundError

#: The share of each class that our own split holds out.
SHARES = {"test": 0.2, "validation": 0.1}
#: More look-alikes than this, if they are most of a class, are the subject and no copies: as when
#: a fixed camera photographs parts of one kind.
MOST_COPIES = 20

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
    """The split that a whole name means: `train`, `validation`, `test`, or empty for none."""
    split, rest = _parts(name)
    return SPLITS.get(name.casefold()) or ("" if rest else split)


def mentioned_in(name: str) -> str:
    """The split that a name mentions among other words, as `my_train_labels` does."""
    return _parts(name)[0]


def of_folders(folders: Sequence[Path]) -> dict[Path, str]:
    """Those of some neighbouring folders that are splits, each with its split.

    `seg_train` is a split beside `seg_test`, and `train_station` a class beside `test_tube`.
    """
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


def most_held_out(paths: Sequence[Path], root: Path) -> list[Path]:
    """The files whose path below `root` says test, or else validation, or else all of them."""

    def splits(path: Path) -> set[str | None]:
        inside = path.relative_to(root)
        name = inside.stem if path.suffix == ".json" else ""  # as instances_val2017.json
        words = "".join(c if c.isalpha() else " " for c in f"{inside.parent} {name}").split()
        return {SPLITS.get(word.casefold()) for word in words}

    chosen = ([path for path in paths if name in splits(path)] for name in ("test", "validation"))
    return next(filter(None, chosen), list(paths))


def copies(entries: Sequence[Entry]) -> list[list[int]]:
    """The sets of rows that show one picture, as identical files or as near copies."""
    sets = _sharing(entry.checksum for entry in entries)
    class_sizes = Counter(entry.label for entry in entries)
    for rows in near_copies(signatures(entries)):
        counts = Counter(entries[row].label for row in rows)
        is_most = any(2 * count > class_sizes[label] for label, count in counts.items())
        if not is_most or len({entries[row].checksum for row in rows}) <= MOST_COPIES:
            sets.append(rows)
    return _sharing(map(str, _leaders(len(entries), sets)))


def groups(entries: Sequence[Entry]) -> list[int]:
    """For each image, the first row of its group, which no split or fold may divide.

    Images are in one group if they are of one item, or are copies or near copies.
    """
    return _leaders(len(entries), [*_sharing(entry.item for entry in entries), *copies(entries)])


def _sharing(keys: Iterable[str]) -> list[list[int]]:
    """The sets of two or more rows with the same key, unless that is empty."""
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        if key:
            rows[key].append(row)
    return [alike for alike in rows.values() if len(alike) > 1]


def _leaders(count: int, sets: Iterable[Sequence[int]]) -> list[int]:
    """For each of `count` rows, the first row that a chain of overlapping `sets` joins it to."""
    leader = list(range(count))

    def find(row: int) -> int:
        while leader[row] != row:
            leader[row] = leader[leader[row]]
            row = leader[row]
        return row

    for first, *others in sets:
        for row in others:
            earlier, later = sorted((find(first), find(row)))
            leader[later] = earlier
    return [find(row) for row in range(count)]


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
    """Choose the groups of one class that each part gets, given each group's size.

    A part takes groups in order while they fit its share. If none fits, it takes the smallest.
    """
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
