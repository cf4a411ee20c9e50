"""What the files say about one course."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np

from collusion_edx.analysis.inputs import Activity, Attempts, Grade, Learner

from .aliases import ids_by_name
from .history import History
from .merging import merged
from .placement import Clues, joined_clues, placed
from .records import name_key
from .rows import Codes

UNNAMED = "unnamed"  # The course of a file that names none.


def _no_activity() -> Activity:
    nothing = np.zeros(0, np.int32)
    return Activity((), nothing, nothing, nothing, np.zeros(0))


@dataclass(frozen=True)
class Course:
    history: History
    activity: Activity = field(default_factory=_no_activity)
    videos: tuple[str, ...] = ("",)  # What `activity.target` indexes.
    grades: dict[str, Grade] = field(default_factory=dict)  # By learner key, like the next two.
    graded_at: dict[str, float] = field(default_factory=dict)  # A grade report gives no time.
    usernames: dict[str, str] = field(default_factory=dict)  # Also of those who never submitted.
    clues: Clues = field(default_factory=dict)
    ticks: dict[tuple[str, str], tuple[str, ...]] = field(default_factory=dict)  # By item key and joined answer.

    @property
    def course_id(self) -> str:
        return self.history.course_id

    @cached_property
    def attempts(self) -> Attempts:
        return self.history.attempts()


class Directory:
    """Every name that the logs show for each learner, in any course."""

    def __init__(self, learners: Sequence[Learner]) -> None:
        self._learners = learners
        self._positions = defaultdict(list)
        for position, learner in enumerate(learners):
            for key in {learner.key, name_key(learner.username)}:
                self._positions[key].append(position)

    def about(self, keys: Iterable[str]) -> list[Learner]:
        """The entries with one of these keys or names, the latest last."""
        positions = {position for key in keys for position in self._positions.get(key, ())}
        ids = {self._learners[position].key for position in positions}
        return [self._learners[at] for at in sorted({at for key in ids for at in self._positions[key]} | positions)]


def joined_course(parts: Sequence[Course], directory: Directory) -> Course:
    """One course from its parts, of which only the first, from logs, has activity."""
    histories = [part.history for part in parts]
    keys = chain(parts[0].activity.learners, *(part.grades for part in parts))
    known = directory.about(chain(keys, (learner.key for history in histories for learner in history.learners)))
    named = [*known, *(Learner(*pair) for part in parts for pair in part.usernames.items())]
    clues = joined_clues(part.clues for part in parts)
    history = merged(histories, named)
    aliases = ids_by_name([*named, *history.learners])
    grades = {aliases.get(key, key): grade for part in parts for key, grade in part.grades.items()}
    logged = parts[0].activity
    active: Codes[str] = Codes()
    learner = active.of(aliases.get(key, key) for key in logged.learners)[logged.learner]
    present = {*active, *grades, *(one.key for one in history.learners)}
    return Course(
        history=placed(history, clues) if clues else history,
        activity=Activity(tuple(active), learner, logged.action, logged.target, logged.time),
        videos=parts[0].videos,
        grades=grades,
        graded_at={aliases.get(key, key): time for key, time in parts[0].graded_at.items()},
        usernames={one.key: one.username for one in (*named, *history.learners) if one.username and one.key in present},
        clues=clues,
        ticks={key: ticks for part in parts for key, ticks in part.ticks.items()},
    )
