"""What a kind's module provides, and what all kinds say in the same way."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from collusion_edx.analysis.findings import Reach, Tally
from collusion_edx.analysis.inputs import Exam
from collusion_edx.report.formats import Person

SMALL_CLASS = 20  # With fewer learners than this, a page lists the size of the class among its doubts.


class Doubt(NamedTuple):
    """`part` of `whole`, where it is a count. The kinds are public, in the JSON."""

    kind: str
    words: str
    part: int = 0
    whole: int = 0


class Prompt(NamedTuple):
    """A question to go through with a learner in an interview."""

    exam: str
    question: str
    answer: str  # The learner's own.
    why: str  # What makes it telling.


class Presenter(Protocol):
    """`people` are the finding's members, in its order.

    The templates in FOLDER get the result of `context` as `evidence`:

    - `summary.html`: what points to it and what speaks for innocence, inside the case's first card. Where `filed` is
      set, it holds every sentence about the members and no answer or time, and the next two only tables and figures:
      a frozen file keeps the summary word for word when a member retires;
    - `evidence.html`: further cards;
    - `appendix.html`: long tables, which are unfolded where `unfolded` is set;
    - `copy.html`: a member's short copy, of a finding after `seen_by`;
    - `method.html`: the method and its limits in plain words. It gets no context.
    """

    FOLDER: str

    def title(self) -> str: ...

    def gist(self, tally: Tally, member: str, partner: str, /) -> str:
        """One sentence about this pair, for lists."""

    def reach_words(self, reach: Reach, /) -> str:
        """What a course could reveal of this kind, and what would help."""

    def context(
        self, finding: Any, people: Sequence[Person], /, *, budget: int | None = None, reader: int | None = None
    ) -> Mapping[str, object]:
        """`budget` limits the bytes of the long tables. `reader` is the member whose copy it is."""

    def prompts(self, finding: Any, member: int, /) -> Sequence[Prompt]:
        """The most telling questions about a member."""

    def as_json(self, finding: Any, places: Sequence[int], /) -> dict[str, Any]:
        """The kind's keys of a public group, among them `links`, `exams` and `doubts`.

        They are spelled out, so that they outlive renamed fields. `places` gives each member's position in the group.
        """


Json = dict[str, Any]


def fields(thing: object, keys: str) -> Json:
    """Those attributes of `thing` that are public under their own names."""
    return {key: getattr(thing, key) for key in keys.split()}


def exam_json(exam: Exam) -> Json:
    return fields(exam, "key title guessed")


def doubt_json(doubt: Doubt) -> Json:
    return {"kind": doubt.kind, "count": doubt.part, "total": doubt.whole, "words": doubt.words}
