"""Finds a table's header, under any title rows, and tells from it the separator and the kind of table."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import accumulate

TITLE_ROWS = 50

COLUMNS = ("course_id", "username", "exam", "item", "answer", "correct", "time")
# What `extract` adds to an answer table where it says something.
EXTRA_COLUMNS = (
    "lms_user_id",
    "part_of",
    "variant",
    "deleted",
    "retry",
    "exam_title",
    "exam_guessed",
    "item_title",
    "answer_text",
    "answer_shown_at",
)

_IDS = "learnerid studentid userid examineeid candidateid"
# Each column's spellings, best first, without case, spaces and punctuation. Other columns have only their name.
_SPELLINGS = {
    "course_id": "courseid course coursekey",
    "username": f"username user learner student examinee candidate login {_IDS} email name studentname id "
    "studentnumber emailaddress idnumber fullname firstname givenname",
    "full_name": "name studentname fullname firstname givenname",
    "person_id": f"{_IDS} studentnumber idnumber email emailaddress id",
    "surname": "surname lastname familyname",
    "exam": "exam examid subsection quiz test assessment",
    "version": "version examversion testversion keyversion form examform testform testformcode booklet",
    "item": "item itemid questionid problemid question problem questiontext qtext",
    "item_title": "itemtitle itemtext questiontext question",
    "answer": "answer response studentanswer studentresponse",
    "correct": "correct iscorrect correctness score",
    "points": "points pointsearned earnedpoints pointsawarded autoscore mark marks",
    "most_points": "maxscore maxpoints maxmark maxmarks possiblepoints pointspossible outof",
    "ticked": "ticked checked selected isselected answermatch",
    "finished": "completed completiontime timecompleted finished endtime",
    "submitter": "username",
    "attempt": "attempt attemptnumber",
    "key": "key answerkey correctanswer rightanswer correctresponse",
    "time": "time timestamp submittedat submissiontime submitted datetime date",
}
_REMARK = re.compile(r"\s*\([^()]*\)$")


class TableKind(IntEnum):
    """A row that could be several kinds' header is the highest."""

    WIDE = 1
    KEY = 2
    GRADES = 3
    ANSWERS = 4
    RESPONSES = 5
    OPEN_RESPONSES = 6


@dataclass(frozen=True)
class Header:
    cells: tuple[str, ...]
    separator: str = ","
    end: int = 0  # The offset of the first byte below it.

    def positions(self, *names: str) -> dict[str, int]:
        """Where each of these columns is, for those that the table has. A column serves the first name that fits."""
        found: dict[str, int] = {}
        for name in names:
            fitting = (self._plain.get(spelling) for spelling in _SPELLINGS.get(name, plain_name(name)).split())
            if (at := next((at for at in fitting if at is not None and at not in found.values()), None)) is not None:
                found[name] = at
        return found

    def positions_with_version(self, *names: str) -> dict[str, int]:
        """For a wide table and its key, which have no seeds: there a column variant may give the version."""
        found = self.positions(*names, "version")
        if "version" not in found and self.has("variant"):
            found["version"] = self.positions("variant")["variant"]
        return found

    @cached_property
    def _plain(self) -> dict[str, int]:
        """The cell "Time (UTC)" is the column time, but "Answer (a)" beside "Answer (b)" is no column answer."""
        spelled = defaultdict(list)
        for position, cell in enumerate(self.cells):
            spelled[plain_name(cell)].append(position)
        for name, positions in spelled.items():
            if len(positions) > 1:
                spelled[name] = [at for at in positions if not _REMARK.search(self.cells[at])]
        return {name: positions[0] for name, positions in spelled.items() if positions}

    def has(self, *names: str) -> bool:
        return len(self.positions(*names)) == len(names)

    def kind(self) -> TableKind | None:
        if self.has("submission_id", "anonymized_student_id", "response"):
            return TableKind.OPEN_RESPONSES
        if self.has("username", "block_key", "state"):
            return TableKind.RESPONSES
        if self.has("username", "item") or self.has("username", "answer") or self.has("item", "answer", "correct"):
            # A wide table may have a column such as "Question" or "Answer" for each question.
            name = plain_name(self.cells[next(iter(self.positions("item", "answer").values()))])
            is_repeated = sum(plain_name(re.sub(r"\.\d+$", "", cell)) == name for cell in self.cells) > 1
            return TableKind.WIDE if is_repeated and len(self.cells) > 6 else TableKind.ANSWERS
        if self.has("student_id", "username", "grade") and "email" in self._plain:
            return TableKind.GRADES
        if self.has("item", "key") or self.has("item", "answer"):
            return TableKind.KEY
        return TableKind.WIDE if self.has("username") and sum(map(bool, self.cells)) > 2 else None

    def described(self) -> str:
        """The columns, for a refusal."""
        cells = [" ".join(cell.split())[:30] for cell in self.cells if cell]
        return f"Its columns are {', '.join(cells[:12])}{f' and {len(cells) - 12:,} more' if len(cells) > 12 else ''}"


def without_remark(text: str) -> str:
    return _REMARK.sub("", text.strip())


def plain_name(text: str) -> str:
    return re.sub(r"[\W_]", "", without_remark(text).casefold())


def find_header(head: bytes, rank: Callable[[Header], int | None] = Header.kind) -> Header | None:
    """The first row that `rank` values most, with the most cells."""
    # R and pandas leave the first cell empty.
    ranked = ((rank(header) or 0, sum(map(bool, header.cells[1:])), header) for header in _candidates(head))
    best = max(ranked, key=lambda entry: entry[:2], default=None)
    return best[2] if best and best[0] else None


def _candidates(head: bytes) -> Iterator[Header]:
    """A row is tried from each line, so that a title with an open quotation mark does not hide the header."""
    raw = head.splitlines(keepends=True)
    ends = list(accumulate(map(len, raw)))
    lines = [line.decode(errors="surrogateescape") for line in raw]
    for start in [number for number, line in enumerate(lines) if line.strip()][:TITLE_ROWS]:
        for separator in "" if '{"' in lines[start] else ",;\t|":  # A line with JSON is a log's, or a row of data.
            with suppress(csv.Error):
                rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
                cells = tuple(cell.strip() for cell in next(rows))
                yield Header(cells, separator, ends[start + rows.line_num - 1])
