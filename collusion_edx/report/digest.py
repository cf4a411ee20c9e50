"""The digest's words. Mail is forwarded and kept, so it holds counts and links, and never a name."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from .formats import _, ngettext


class News(Enum):
    CASE = auto()
    REPLY = auto()
    APPEAL = auto()
    FAILURE = auto()


class CourseNews(NamedTuple):
    title: str
    url: str
    counts: Counter[News]


def digest_mail(courses: Sequence[CourseNews], site_url: str) -> tuple[str, str]:
    """The subject and the body."""
    subject = ngettext(
        "Exam integrity: news in %(count)s course", "Exam integrity: news in %(count)s courses", len(courses)
    )
    parts = ["\n".join((course.title, *_lines(course.counts), course.url)) for course in courses]
    ending = _("You asked for this digest. See all your courses, or stop it, here:")
    return subject, "\n\n".join((*parts, f"{ending}\n{site_url}"))


def _lines(counts: Counter[News]) -> Iterator[str]:
    if count := counts[News.CASE]:
        yield "- " + ngettext("%(count)s new case", "%(count)s new cases", count)
    if count := counts[News.REPLY]:
        yield "- " + ngettext("%(count)s new reply", "%(count)s new replies", count)
    if count := counts[News.APPEAL]:
        yield "- " + ngettext("%(count)s new appeal", "%(count)s new appeals", count)
    if counts[News.FAILURE]:
        yield "- " + _("The last scan failed")
