from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from figureground.data.layouts.entries import Entry
from figureground.data.layouts.splits import split
from figureground.errors import FiguregroundError


def entry(number, label="a", item="", split="", content=None):
    made = Entry(str(number), Path(), label, split, item)
    made.checksum = str(number if content is None else content)
    made.signature = ""
    return made


def places(entries):
    return {each.name: part for part, found in split(entries).items() for each in found}


def test_every_class_is_split_in_the_same_shares():
    parts = split([entry(n, "small" if n < 10 else "large") for n in range(210)])
    counts = {part: Counter(each.label for each in found) for part, found in parts.items()}
    assert [counts[part]["small"] for part in parts] == [7, 1, 2]
    assert [counts[part]["large"] for part in parts] == [140, 20, 40]


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 25), st.integers(0, 60))))
def test_items_and_copies_never_straddle_a_split(rows):
    entries = [entry(n, c, f"item {i}", content=same) for n, (c, i, same) in enumerate(rows)]
    dealt = places(entries)
    assert len(dealt) == len(entries)
    for key in ("item", "checksum"):
        values = [getattr(each, key) for each in entries]
        assert len(set(zip(values, (dealt[e.name] for e in entries), strict=True))) == len(
            set(values)
        )


@pytest.mark.parametrize("salt", "abcd")
def test_a_large_item_is_trained_on_and_a_rare_class_reaches_every_split(salt):
    entries = [entry(n, item=f"{salt}{max(n, 99) // 5}") for n in range(115)]
    assert [len(found) for found in split(entries).values()] == [100, 5, 10]
    visits = [entry(n, "sick" if n < 4 else "well", f"{salt}{n % 20}") for n in range(60, -1, -1)]
    assert all(any(e.label == "sick" for e in found) for found in split(visits).values())


def test_a_new_image_moves_few_others():
    entries = [entry(n) for n in range(200)]
    assert len(places(entries).items() - places([entry("new"), *entries]).items()) <= 2


def test_the_users_splits_stand_and_missing_ones_come_from_training():
    entries = [entry(n, split="test" if n < 5 else "train") for n in range(25)]
    parts = split(entries)
    assert (parts["test"], len(parts["validation"])) == (entries[:5], 2)
    with pytest.raises(FiguregroundError, match="More than one split has the item 'rex'"):
        split([entry(0, item="rex", split="train"), entry(1, item="rex", split="test")])
