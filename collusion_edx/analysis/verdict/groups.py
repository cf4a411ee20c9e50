"""From pairs to groups. Every member has evidence of their own: a link, or a match with the group's sheet."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..blocks import Found
from ..sheet import Sheet
from .honest import Honest
from .model import Model
from .pairs import PAIR_SHARE, PairTest
from .patterns import section_errors
from .planting import LEAST_SHARED_ERRORS
from .responses import RIGHT
from .rings import Ring, components, proposals
from .teams import Teams

# In a course that has a real group, the chance of adding an honest learner to it, as a share of the false-alarm rate.
MEMBER_SHARE = 0.5
SHORTLIST = 100
ROUNDS = 8


@dataclass(frozen=True)
class Grouping:
    groups: list[Ints]
    score: Floats  # For each learner, on the scale of a pair's score.
    model: Model  # Learnt without the groups.


class GroupTest:
    def __init__(self, sheet: Sheet, honest: Honest, pairs: PairTest, judged: Ints, teams: Teams) -> None:
        self._exam_of, self._honest, self._pairs, self._teams = sheet.exam_of, honest, pairs, teams
        self._judged = np.isin(np.arange(len(sheet.learners)), judged)
        self._by_question = np.ascontiguousarray(honest.model.answer.T)

    def run(self, found: Found) -> Grouping:
        a, b, link_score = self._pairs.links(found)
        score = np.full(len(self._judged), -np.inf)
        np.maximum.at(score, np.concatenate([a, b]), np.tile(link_score, 2))

        # Whether a group exists is judged by the model of the whole class, which its own answers work against.
        proposed = [self._proven(members) for members in proposals(*self._leads(found))]
        cores = _merged([*zip(a, b, strict=True), *(members for members, _ in proposed)])
        group_score = score.copy()
        for members, proof in proposed:
            group_score[members] = np.maximum(group_score[members], proof)

        model, rings = self._honest.model, cores
        for _ in range(2 if any(len(core) > 2 for core in cores) else 0):
            left_out = np.concatenate(rings)
            model = self._honest.without(left_out)
            rings = [self._grown(model, ring, len(cores)) for ring in rings]
            if np.isin(np.concatenate(rings), left_out).all():
                break
        else:
            rings = [self._grown(model, ring, len(cores)) for ring in rings]

        confirmed = []
        for core, ring in zip(cores, rings, strict=True):
            members, own = self._confirmed(model, ring, len(cores))
            # The ring must still be the group that was proven, not one that it drifted to.
            if np.isin(members, core).sum() >= 2:
                confirmed.append(members)
                score[members] = np.maximum(score[members], np.minimum(own, self._proof(core, members, group_score)))
        return Grouping(_merged([*zip(a, b, strict=True), *confirmed]), score, model)

    def _proof(self, core: Ints, members: Ints, group_score: Floats) -> float:
        return max(float(group_score[core].max()), self._existence(members) if len(members) > 2 else -np.inf)

    def _leads(self, found: Found) -> tuple[Ints, Ints, Floats]:
        return found["pair_a"], found["pair_b"], found["pair_evidence"].clip(1)

    def _existence(self, members: Ints) -> float:
        ring = self._without_section_errors(self._honest.model, members)
        return ring.evidence() + float(np.log(1 - PAIR_SHARE))

    def _proven(self, members: Ints) -> tuple[Ints, float]:
        """What is left of a proposal without those who do not pay for being picked, if that passes the bar."""
        members = self._teams.one_each(members)
        members, _ = self._pruned(self._honest.model, members, np.log(self._judged.sum() / len(members)))
        proof = self._existence(members) if len(members) > 2 else -np.inf
        return members if proof > self._pairs.bar else members[:0], proof

    def _member_price(self, groups: int) -> float:
        return float(np.log(self._judged.sum() * groups / MEMBER_SHARE)) - self._pairs.allowance

    def _grown(self, model: Model, members: Ints, groups: int) -> Ints:
        level = self._pairs.bar + self._member_price(groups)
        members = self._teams.one_each(members)
        for _ in range(ROUNDS):
            ring = Ring(model, self._exam_of, members)
            outsiders = self._shortlist(model, ring)
            evidence = ring.evidence_against(outsiders)
            joining = outsiders[np.argsort(-evidence, kind="stable")[: (evidence > level).sum()]]
            larger = self._teams.one_each(np.concatenate([members, joining]))
            if len(larger) == len(members):
                break
            members = larger
        return members

    def _shortlist(self, model: Model, ring: Ring) -> Ints:
        """The outsiders who share the most, and the rarest, of the sheet's errors."""
        errors = ring.errors()
        rarity, shared = np.zeros(len(self._judged), np.float32), np.zeros(len(self._judged), np.int16)
        for question in np.flatnonzero(errors > RIGHT):
            gave = self._by_question[question] == errors[question]
            rarity -= gave * np.float32(np.log(model.class_chance[model.starts[question] + errors[question]]))
            shared += gave
        shared[ring.members] = 0
        outsiders = np.flatnonzero(self._judged & (shared >= LEAST_SHARED_ERRORS))
        most = min(SHORTLIST + 2 * len(ring.members), len(outsiders))
        return np.sort(outsiders[np.argpartition(-rarity[outsiders], most - 1)[:most]]) if most else outsiders

    def _confirmed(self, model: Model, members: Ints, groups: int) -> tuple[Ints, Floats]:
        if len(members) < 3:
            return members[:0], np.empty(0)
        price = self._member_price(groups)
        ignored = section_errors(model, Ring(model, self._exam_of, members).errors(), members)
        members, own = self._pruned(model, members, self._pairs.bar + price, ignored)
        return members, own - price

    def _without_section_errors(self, model: Model, members: Ints) -> Ring:
        errors = Ring(model, self._exam_of, members).errors()
        return Ring(model, self._exam_of, members, section_errors(model, errors, members))

    def _pruned(self, model: Model, members: Ints, level: float, ignored: Bools | None = None) -> tuple[Ints, Floats]:
        """Drop the weakest until everyone's own evidence passes the level."""
        while len(members) > 2:
            own = Ring(model, self._exam_of, members, ignored).own_evidence()
            failing = int((own <= level).sum())
            if not failing:
                return members, own
            members = np.delete(members, np.argsort(own, kind="stable")[: (failing + 1) // 2])
        return members[:0], np.empty(0)


def _merged(groups: list[Ints | tuple[int, int]]) -> list[Ints]:
    edges = np.array([(group[0], other) for group in groups for other in group[1:]], np.intp).reshape(-1, 2)
    return components(edges[:, 0], edges[:, 1])
