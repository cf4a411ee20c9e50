"""Finds people's names in what staff and learners wrote, without taking ordinary words for names."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from functools import cache

from . import LOCALES

STRUCK_OUT = "[…]"
SHORTEST_HANDLE = 6  # Shorter ones, such as "q1" or "exam2", may well be something else.


def mentions(text: str, name: str) -> Iterator[re.Match[str]]:
    """In any letter case, and also as part of a file's name. A name such as May counts only with a capital."""
    for match in re.finditer(re.escape(name), text, re.IGNORECASE) if name else ():
        start, end = match.span()
        within_a_word = _joins(text[start - 1 : start], name[0]) or _joins(name[-1], text[end : end + 1])
        if not (within_a_word or match[0] in _ordinary_words()):
            yield match


def is_handle(name: str) -> bool:
    """Whether a username can be no word of any language."""
    return len(name) >= SHORTEST_HANDLE and bool(re.search(r"[\d_]", name)) and any(map(str.isalpha, name))


def without_names(text: str, names: Collection[str], others: Collection[str] = ()) -> str:
    """The names of `others` stay whole: striking out "ana" leaves "ana_lopez"."""
    for name in sorted(names, key=len, reverse=True):
        longer = [other for other in others if name.casefold() in other.casefold()]
        kept = [match.span() for other in longer for match in mentions(text, other)]
        for match in reversed(list(mentions(text, name))):
            if not any(start <= match.start() and match.end() <= end for start, end in kept):
                text = text[: match.start()] + STRUCK_OUT + text[match.end() :]
    return text


def _joins(left: str, right: str) -> bool:
    """Only scripts with capitals are sure to put a space between words. Chinese puts none."""
    return all(sign.isdigit() or sign.lower() != sign.upper() for sign in (left, right))


@cache
def _ordinary_words() -> frozenset[str]:
    """In lower case. Our own pages, in all their languages, serve as the dictionary: they hold the everyday words."""
    texts = (catalogue.read_text(encoding="utf-8") for catalogue in LOCALES.glob("*/LC_MESSAGES/django.po"))
    return frozenset(word for text in texts for word in re.findall(r"\b[^\W\d_]{2,}\b", text) if word.islower())
