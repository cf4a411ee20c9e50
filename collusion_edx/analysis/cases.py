"""Cases: the findings of all detectors, joined where they are about the same learners."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from .detectors import AnyFinding
from .findings import RETIRED, Agreement, CaseKind, Pair, Reach, Strength, Tally, Unjudged, odds_of, strength_of
from .inputs import Learner


class Case(Struct, frozen=True):
    members: tuple[Learner, ...]
    findings: tuple[AnyFinding, ...]  # The first gives the case its kind.
    places: tuple[tuple[int, ...], ...]  # For each finding, where its members are in `members`.

    @classmethod
    def of(cls, findings: Sequence[AnyFinding]) -> Case:
        members = tuple(dict.fromkeys(member for finding in findings for member in finding.members))
        place = {member: place for place, member in enumerate(members)}
        return cls(members, tuple(findings), tuple(tuple(map(place.__getitem__, f.members)) for f in findings))

    @property
    def kind(self) -> CaseKind:
        return self.findings[0].kind

    @property
    def scores(self) -> tuple[float, ...]:
        """Each member's own: that of the finding which is strongest for them."""
        best: dict[int, float] = {}
        for finding, places in zip(self.findings, self.places, strict=True):
            for place, score in zip(places, finding.scores, strict=True):
                best[place] = max(score, best.get(place, score))
        return tuple(best.get(place, 0.0) for place in range(len(self.members)))

    @property
    def score(self) -> float:
        return max(self.scores)

    @property
    def once_in(self) -> float | None:
        return odds_of(self.score)

    @property
    def strength(self) -> Strength | None:
        """None for a case that staff raised."""
        return None if self.kind is CaseKind.RAISED else strength_of(self.score)

    def pairs(self) -> list[Pair]:
        """Those on which it rests, finding by finding."""
        return [
            pair._replace(a=places[pair.a], b=places[pair.b])
            for finding, places in self._placed()
            for pair in finding.pairs()
        ]

    def agreements(self) -> dict[frozenset[int], Agreement]:
        """Of every two members whose answers it holds side by side, from the first finding that does."""
        found: dict[frozenset[int], Agreement] = {}
        for finding, places in self._placed():
            for a, b, one in finding.agreements():
                placed = one if one.last_of is None else one._replace(last_of=places[one.last_of])
                found.setdefault(frozenset((places[a], places[b])), placed)
        return found

    def exam_keys(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(key for finding in self.findings for key in finding.exam_keys()))

    def telling_questions(self) -> frozenset[str]:
        return frozenset[str]().union(*(finding.telling_questions() for finding in self.findings))

    def about(self, member: int) -> list[tuple[AnyFinding, tuple[int, ...], int]]:
        """The findings that hold a member, strongest for them first: each with its places, and their position in it."""
        held = [(f, places, places.index(member)) for f, places in self._placed() if member in places]
        return sorted(held, key=lambda one: -one[0].scores[one[2]])

    def tally(self, member: int) -> tuple[CaseKind, Tally] | None:
        """From the finding that is strongest for them. The partner is a position in the case."""
        for finding, places, position in self.about(member):
            if tally := finding.tally(position):
                return finding.kind, replace(tally, partner=places[tally.partner])
        return None

    def question_weights(self, member: int) -> list[dict[str, float]]:
        return [finding.question_weights(position) for finding, _, position in self.about(member)]

    def without(self, members: Collection[int]) -> Case:
        """With these members retired: their places stay, with no name, answer or time."""
        names = tuple(RETIRED if place in members else member for place, member in enumerate(self.members))
        findings = [
            (finding.without([at for at, place in enumerate(places) if place in members]), places)
            for finding, places in self._placed()
        ]
        return _renamed(names, findings)

    def seen_by(self, member: int) -> Case:
        """As one member may see it. The others keep their places, under keys that say only that."""
        names = tuple(
            one if place == member or one == RETIRED else Learner(f"#{place}", "")
            for place, one in enumerate(self.members)
        )
        held = [(finding, places) for finding, places in self._placed() if member in places]
        return _renamed(names, [(finding.seen_by(places.index(member)), places) for finding, places in held])

    def _placed(self) -> Iterable[tuple[AnyFinding, tuple[int, ...]]]:
        return zip(self.findings, self.places, strict=True)


def _renamed(members: tuple[Learner, ...], findings: list[tuple[AnyFinding, tuple[int, ...]]]) -> Case:
    renamed = tuple(replace(f, members=tuple(members[place] for place in places)) for f, places in findings)
    return Case(members, renamed, tuple(places for _, places in findings))


def cases_of(findings: Iterable[AnyFinding]) -> tuple[Case, ...]:
    """Strongest first. Findings of different kinds that have a pair in common are one case."""
    joined: list[list[AnyFinding]] = []
    holding: dict[Learner, set[int]] = {}
    for finding in sorted(findings, key=lambda finding: -max(finding.scores)):
        members = set(finding.members)
        near = sorted({number for member in members for number in holding.get(member, ())})
        same = (
            number
            for number in near
            if any(
                other.kind != finding.kind and len(members.intersection(other.members)) > 1 for other in joined[number]
            )
        )
        if (number := next(same, len(joined))) == len(joined):
            joined.append([])
        joined[number].append(finding)
        for member in members:
            holding.setdefault(member, set()).add(number)
    return tuple(map(Case.of, joined))


class Verdict(Struct, frozen=True):
    cases: tuple[Case, ...]  # Strongest first.
    reaches: dict[CaseKind, Reach]
    judged: int  # For shared answers.
    unjudged: dict[Unjudged, int]

    @property
    def main_kind(self) -> CaseKind:
        """By whose reach the course is described: shared answers, unless there is more to go on in written ones."""
        written = self.reaches.get(CaseKind.SHARED_TEXT)
        is_written = written and (not self.judged or written.can_tell > self.reach.can_tell)
        return CaseKind.SHARED_TEXT if is_written else CaseKind.SHARED_ANSWERS

    @property
    def can_tell(self) -> bool:
        return self.reaches[self.main_kind].can_tell

    @property
    def reach(self) -> Reach:
        """That of shared answers, which need neither times nor feedback."""
        return self.reaches[CaseKind.SHARED_ANSWERS]
