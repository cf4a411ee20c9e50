"""Picks the pairs worth scoring, and counts how many honest pairs follow each other as closely.

The search can miss a pair, but it never makes one pass.
"""

import math

import numpy as np
from scipy.sparse import coo_array

from collusion_edx.analysis.arrays import Bools, Floats, Ints, evenly_spaced, positions_between
from collusion_edx.analysis.course.matrix import AnswerMatrix

from .lessons import Feedback, Lessons
from .model import Effort
from .score import ABOUT_AS_CLOSE, Candidate, LookAlikes, PairType
from .timing import WINDOWS, Arrivals, Following, following, lags

# The constants of this module were chosen on trials.
LEAST_FOLLOWED = 8
# A follower looks told who, on the questions followed, makes at most this share of the class's errors.
MOST_ERRORS = 0.25
MOST_ERRORS_ON_PURPOSE = 0.75  # The same for a slight match with a guesser, whose follower may err to hide it.
# Past this many answers, only some who work are tried as sources: the most promising, and a cross-section.
WORKING_ANSWERS = 120_000
LEAST_BUDGET, MOST_BUDGET = 400_000, 800_000  # Answers that the search may read.
CROWDING_LESSONS = 2000
# A guesser's further follower may only be the honest friend of the chief one, and so counts as more of a companion.
FRIENDS_OF_A_FOLLOWER = 0.03
# Two take turns if each follows on at least this share of the questions on which either does.
LEAST_TURN = 0.15
# After a lesson, the search reads the next minute's answers; in a quiet course, more, up to half an hour's.
LEAST_DEPTH, USUAL_DEPTH = 32, 128
LEAST_LESSONS = 6
MOST_FOLLOWERS = 12
SAMPLED_LESSONS = 1000


class ClosePairs:
    """The candidates, and each type's look-alikes.

    `crowding` is `Arrivals.crowding` after the course's lessons, `budget` is that of `proposals`, and `searched` is the
    share of those who do not guess that were tried as sources.
    """

    def __init__(
        self, matrix: AnswerMatrix, first_keys: Ints, feedback: Feedback, arrivals: Arrivals, effort: Effort
    ) -> None:
        able = effort.questions >= LEAST_FOLLOWED
        self.guessers, working = np.flatnonzero(able & effort.guessing), np.flatnonzero(able & ~effort.guessing)
        section, promising = _working_sources(matrix, effort, working)
        lessons = feedback.lessons(np.unique(np.concatenate([self.guessers, section, promising])))
        some = evenly_spaced(len(lessons.row), CROWDING_LESSONS)
        self.crowding = arrivals.crowding(lessons.column[some], lessons.time[some])
        self.budget = float(np.clip(len(matrix.firsts), LEAST_BUDGET, MOST_BUDGET)) / max(len(lessons.row), 1)
        self.searched = len(np.union1d(section, promising)) / len(working)
        source, follower = _distinct(*proposals(arrivals, lessons, self.budget), effort.guessing)
        guessing = effort.guessing[source]
        mutual = np.flatnonzero(~guessing)

        sources, followers = np.append(source, follower[mutual]), np.append(follower, source[mutual])
        direction, at, seconds = lags(matrix, first_keys, feedback.lessons(np.unique(sources)), sources, followers)
        pair = np.append(np.arange(len(source)), mutual)[direction]
        cells = matrix.firsts
        exam = matrix.exam_of[cells.column[at]]
        seen = following(len(source), pair, exam, seconds, self.crowding)
        within = seconds <= WINDOWS[seen.window][pair]
        spared = np.bincount(pair, within * (1 - effort.class_right[cells.column[at]]), len(source))
        errors = np.bincount(pair, within & (cells.right[at] == 0), len(source))
        overlapping = within & ~(cells.time[at] > matrix.submitted_at[sources[direction], exam])
        after = ~guessing & (np.bincount(pair, overlapping, len(source)) == 0)

        reverse = within & (direction >= len(source))
        reversed_share = np.bincount(pair[reverse], minlength=len(source)) / seen.followed.clip(1)
        turns = np.minimum(reversed_share, 1 - reversed_share) >= LEAST_TURN
        pair_type = np.select([guessing, turns], [PairType.GUESSER, PairType.TURNS], PairType.ONE_WAY)
        source, follower = np.where(reversed_share > 0.5, [follower, source], [source, follower])

        told = errors <= MOST_ERRORS * spared
        maybe_told = told | (guessing & (errors <= MOST_ERRORS_ON_PURPOSE * spared))
        enough = seen.followed >= LEAST_FOLLOWED
        # A pair who work is seen if either of the two is in the cross-section.
        sampled = guessing | np.isin(source, section) | np.isin(follower, section)
        stands_for = 1 / (1 - (1 - len(section) / len(working)) ** 2)

        def chiefs_of(suspect: Bools) -> Ints:
            """For each guesser, the one of these followers who gained most over the class."""
            some = np.flatnonzero(suspect & enough & guessing)
            some = some[np.lexsort((errors[some] - spared[some], source[some]))]
            return np.asarray(some[np.diff(source[some], prepend=-1) != 0])

        def look_alikes(among: Bools, suspect: Bools, like: PairType) -> LookAlikes:
            honest = among & sampled & ~suspect
            honest[_bystanders(chiefs_of(suspect), source, seen, suspect)] = False
            return LookAlikes(seen.closeness[honest], like, 1 if guessing[among].all() else stands_for)

        self.look_alikes = {each: look_alikes(pair_type == each, told, each) for each in PairType}
        # Few honest learners sit an exam one right after another, so they are counted as a guesser's followers are.
        behind_guessers, in_turn = (look_alikes(among, maybe_told, PairType.GUESSER) for among in (guessing, after))
        chiefs = chiefs_of(told)
        worth_scoring = told & enough
        worth_scoring[chiefs_of(maybe_told)] = True
        self.candidates: list[Candidate] = []
        for one in np.flatnonzero(worth_scoring).tolist():
            own_type, window = PairType(pair_type[one]), seen.window[one]
            others, own = self.look_alikes[own_type], seen.closeness[one, window]
            slight_others = behind_guessers if guessing[one] else in_turn if after[one] else others
            more = FRIENDS_OF_A_FOLLOWER if guessing[one] and told[one] and one not in chiefs else 0
            if guessing[one] and not effort.giving_up[source[one]]:
                # It may be a very weak learner, who has a friend behind them as often as classmates do.
                more += stands_for * self.look_alikes[PairType.ONE_WAY].seen(window, own) / len(working)
            candidate = Candidate(
                source=int(source[one]),
                follower=int(follower[one]),
                pair_type=own_type,
                window=float(WINDOWS[window]),
                companions=others.companions(window, own) + more if told[one] else math.inf,
                slight_companions=slight_others.companions(window, own) + more,
                after=bool(after[one]),
                look_alikes=others.seen(window, own),
                spared=float(spared[one]),
            )
            self.candidates.append(candidate)


def _working_sources(matrix: AnswerMatrix, effort: Effort, working: Ints) -> tuple[Ints, Ints]:
    """A cross-section of these learners, and the most promising. Both are all of them, unless the course is large."""
    most = max(2, int(WORKING_ANSWERS * len(working) / effort.questions[working].sum()))
    if len(working) <= most:
        return working, working
    promising = np.argsort(-_promise(matrix, effort)[working], kind="stable")[: most // 2]
    return working[evenly_spaced(len(working), most // 2)], working[promising]


def _distinct(source: Ints, follower: Ints, guessing: Bools) -> tuple[Ints, Ints]:
    """Each pair once. Whoever guesses is told nothing, and so is only ever a source."""
    source, follower = source[~guessing[follower]], follower[~guessing[follower]]
    swapped = ~guessing[source] & (source > follower)
    both = np.where(swapped, [follower, source], [source, follower]).astype(np.int64)
    return np.divmod(np.unique(both[0] * len(guessing) + both[1]), len(guessing))


def _bystanders(chiefs: Ints, source: Ints, seen: Following, looks_told: Bools) -> list[int]:
    """For each source whose chief follower is about the closest, the closest of those who do not look told.

    A friend of that follower follows the source too, without knowing it. That shows no habit of the class; two would.
    """
    found = []
    for chief in chiefs.tolist():
        closeness = seen.closeness[:, seen.window[chief]]
        others = np.flatnonzero((source == source[chief]) & ~looks_told)
        if len(others) and ABOUT_AS_CLOSE * closeness[others].max() < closeness[chief]:
            found.append(int(others[closeness[others].argmax()]))
    return found


def _promise(matrix: AnswerMatrix, effort: Effort) -> Floats:
    """For each learner, the errors that the class would have made in the exams in which they made hardly any."""
    cells = matrix.firsts
    exam = matrix.exam_of.astype(np.int32)[cells.column]
    starts = np.flatnonzero(np.diff(cells.row * len(matrix.exams) + exam, prepend=-1))
    spared = (1 - effort.class_right).astype(np.float32)[cells.column] - np.float32(3) * (cells.right == 0)
    by_exam = np.add.reduceat(spared, starts).clip(0)
    return np.bincount(cells.row[starts], by_exam, len(matrix.learners)).astype(float)


def proposals(arrivals: Arrivals, lessons: Lessons, budget: float) -> tuple[Ints, Ints]:
    """Each source's likeliest followers.

    About `budget` answers are read for each lesson. In a crowd, that means those after only some of the lessons.
    """
    if not len(lessons.row):
        return lessons.row, lessons.row
    firsts = np.flatnonzero(np.diff(lessons.row, prepend=-1))
    sources, counts = lessons.row[firsts], np.diff(firsts, append=len(lessons.row))
    usual_depth = _depths(arrivals, lessons, evenly_spaced(len(lessons.row), SAMPLED_LESSONS))[2].mean()
    share = budget / max(usual_depth, 1)
    # The least number gives way only where thousands answer in the same minute.
    taken = np.ceil(np.maximum(share * counts, min(LEAST_LESSONS, 3.5 * share * counts.mean())).clip(max=counts))
    source, number = positions_between(np.zeros_like(counts), taken.astype(np.intp))
    start, minute, depth = _depths(
        arrivals, lessons, firsts[source] + ((number + 0.5) * (counts / taken)[source]).astype(np.intp)
    )

    lesson, place = positions_between(np.zeros_like(depth), depth)
    # An answer within the minute has a full vote. A later one has a part, which falls with the number before it.
    votes = 0.75 * (place < minute[lesson]) + 0.25 - place * (0.25 / depth.clip(1))[lesson]
    cells = source[lesson], arrivals.rows(start[lesson] + place)
    table = coo_array((votes.astype(np.float32), cells), shape=(len(sources), arrivals.learners)).tocsr()
    kept = np.flatnonzero(table.data > np.float32(0.5))
    who, follower, votes = np.searchsorted(table.indptr, kept, side="right") - 1, table.indices[kept], table.data[kept]
    votes *= follower != sources[who]
    best = np.zeros(len(sources), np.float32)
    np.maximum.at(best, who, votes)
    order = np.flatnonzero(votes > 0.5 * best[who])
    order = order[np.lexsort((-votes[order], who[order]))]
    rank = np.arange(len(order)) - np.searchsorted(who[order], who[order])
    order, rank = order[rank < MOST_FOLLOWERS], rank[rank < MOST_FOLLOWERS]
    # Each source keeps its likeliest follower. The others are kept, likeliest first, while the budget lasts.
    order = order[np.lexsort((-votes[order] / taken[who[order]], rank > 0))]
    order = order[: max((rank == 0).sum(), np.searchsorted(counts[who[order]].cumsum(), budget * len(lessons.row) / 2))]
    return sources[who[order]], follower[order]


def _depths(arrivals: Arrivals, lessons: Lessons, at: Ints) -> tuple[Ints, Ints, Ints]:
    """For some lessons: where the later answers start, how many came within the minute, and how many to read."""
    start, minute, half_hour, day = (
        arrivals.after(lessons.column[at], lessons.time[at] + seconds) for seconds in (0, 60, 1800, WINDOWS[-1])
    )
    depth = np.maximum(minute - start, (half_hour - start).clip(LEAST_DEPTH, USUAL_DEPTH))
    return start, minute - start, np.minimum(depth, day - start)
