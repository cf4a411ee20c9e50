"""Gives each question of a table one name, whatever its spelling, its position and its version."""

import re
from collections import Counter, defaultdict
from unicodedata import normalize
from zlib import crc32

import numpy as np

from collusion_edx.analysis.arrays import count_distinct, joint_codes, last_rows
from collusion_edx.records.versions import version_name

from .cells import is_lms_item, is_lms_key
from .columns import Column, Table

_NUMBERS = re.compile(r"-?\d+(?:[.,]\d+)*")
_LONGEST_NAME = 200  # It leaves room for a checksum and a version within the limit on ids.


def with_items_named(table: Table) -> Table:
    table = table.having(
        **{name: _in_one_spelling(table[name]) for name in ("exam", "item", "part_of") if name in table}
    )
    if len(table["item_title"].values) > 2:
        table = _named_by_text(table.having(item_title=_whatever_the_shuffle(table["item_title"])))
    if len(table["version"].values) > 2:
        table = table.having(item=table.combined(_in_version, "item", "version"))
    return table


def _whatever_the_shuffle(texts: Column) -> Column:
    """A question's text may end with its options, in the order in which each learner saw them."""
    usual: dict[tuple[str, ...], str] = {}
    parts = {text: tuple(sorted(map(str.strip, re.split("[:;\n]", text)))) for text in texts.values}
    for text in sorted(texts.values):
        usual.setdefault(parts[text], text)
    return texts if len(usual) == len(parts) else Column.of(texts.codes, [usual[parts[text]] for text in texts.values])


def _named_by_text(table: Table) -> Table:
    """Where questions are shuffled or drawn at random, an item's name is only a position, and its text names it.

    Texts that differ only in their numbers are variants of one question.
    """
    texts = defaultdict(set)
    for *place, item, text in table.distinct("course_id", "exam", "version", "item", "item_title")[1]:
        if text and not is_lms_item(item):
            texts[(*place, item)].add(text)
    changing = [some for some in texts.values() if len(some) > 1]
    moving = set().union(*changing)
    # One or two edits by the author make versions instead.
    if sum(len(some) - 1 for some in changing) <= 2 and len(moving) == sum(map(len, changing)):
        return table
    learner = table.numbered("course_id", "exam", "username", "attempt")
    names: dict[str, str] = {}
    for name_for in str, lambda text: _NUMBERS.sub("…", text):
        name = Column.of(table["item_title"].codes, list(map(name_for, table["item_title"].values)))
        both = joint_codes(learner, name.codes)
        # A name that one learner has at two positions, such as "Choose the best answer", tells nothing apart.
        shared = set(name.take(last_rows(both)[count_distinct(both, table["item"].codes) > 1]).cells())
        names |= {text: name_for(text) for text in moving if name_for(text) not in shared}
    counts = Counter(names.values())

    def item_for(item: str, text: str) -> str:
        name = names.get(text, item) if counts[names.get(text, "")] != 1 else text
        return (
            name
            if len(name) <= _LONGEST_NAME or text not in names
            else f"{name[:_LONGEST_NAME]}… {crc32(name.encode()):x}"
        )

    def variant_for(variant: str, text: str) -> str:
        return variant or (text if counts[names.get(text, "")] > 1 else "")

    return table.having(
        item=table.combined(item_for, "item", "item_title"),
        variant=table.combined(variant_for, "variant", "item_title"),
    )


def _in_one_spelling(column: Column) -> Column:
    """Names that differ only in case, in the width of letters or by a final full stop get the commoner spelling.

    The LMS's keys stay as they are.
    """
    folded = [
        name if is_lms_key(name) else normalize("NFKC", name).casefold().rstrip(".") or name for name in column.values
    ]
    if len(set(folded)) == len(folded):
        return column
    rows = np.bincount(column.codes, minlength=len(folded)).tolist()
    usual = {name: spelling for _, spelling, name in sorted(zip(rows, column.values, folded, strict=True))}
    return Column.of(column.codes, [usual[name] for name in folded])


def _in_version(item: str, version: str) -> str:
    return version_name(item, version.upper()) if item and version else item
