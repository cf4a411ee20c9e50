"""Write a large course of an awkward shape as an answer table, and print its truth.

    python -m benchmarks.trials.write_large DATA mooc mooc.csv --learners 20000

mooc: 600 questions in 40 exams; nine learners in ten drop out early.
bank: five exams that each deal 30 questions from a bank of 400.
weekly: 300 questions in 30 exams, all answered.
randomised: 75 typed numbers, in 20 variants.
essays: one text of 400 words each, made of the word pairs of real essays.
One pair in every 200 learners shares 95% of the answers to the questions that both were dealt,
of the numbers, or of the words.
slight: 75 questions, of which those pairs share only half, at other times. Many are slight matches.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.trials.cohorts import BLANK, DATA_HELP, WEEK, Course, Pool, Rng, credential_pool, enlarged
from benchmarks.trials.problems import randomised
from benchmarks.trials.texts import data, written

SIZES = {"mooc": (600, 40), "bank": (2000, 5), "weekly": (300, 30), "slight": (75, 5)}


def large(pool: Pool, rng: Rng, shape: str, learners: int) -> Course:
    items, exams = SIZES[shape]
    which = rng.integers(len(pool.key), size=items)
    pool = enlarged(
        Pool(pool.answers[:, which].astype(np.int8), pool.key[which], pool.seconds[:, which]), rng, learners
    )
    exam = np.arange(items) * exams // items
    groups = pairs_among(learners)
    dealt = np.ones(pool.answers.shape, bool)
    if shape == "mooc":
        stays = rng.random(learners) < 0.1
        stays[groups] = True
        dealt = np.arange(items) < np.where(stays, items, rng.geometric(1 / 20, learners))[:, None]
    if shape == "bank":
        dealt = rng.random((learners, exams, items // exams)).argsort(2).reshape(learners, items) < 30
    spent = (pool.seconds * dealt).reshape(learners, exams, -1).cumsum(2)
    times = (WEEK * np.arange(exams)[:, None] + rng.uniform(0, 3 * 86400, (learners, exams, 1)) + spent).reshape(
        dealt.shape
    )
    answers, (source, copier) = pool.answers, groups.T
    taken = rng.random((len(groups), items)) < (0.5 if shape == "slight" else 0.95)
    answers[copier] = np.where(taken, answers[source], answers[copier])
    if shape != "slight":
        times[copier] = times[source] + rng.exponential(20, (len(groups), 1))
    return Course(np.where(dealt, answers, BLANK), pool.key, exam, times, np.full_like(answers, BLANK), groups.tolist())


def pairs_among(learners: int) -> np.ndarray:
    return np.arange(2 * (learners // 200)).reshape(-1, 2)


def large_randomised(pool: Pool, rng: Rng, learners: int) -> Course:
    course = randomised(enlarged(pool, rng, learners), rng, 75, learners)
    course.groups = pairs_among(learners).tolist()
    for source, copier in course.groups:
        taken = rng.random(75) < 0.95
        course.answers[copier, taken], course.worked[copier, taken] = (
            course.answers[source, taken],
            course.dealt[source, taken],
        )
    return course


def large_essays(pool: Pool, rng: Rng, learners: int, length: int = 400) -> Course:
    words, codes = np.unique(" ".join(data(pool.folder, "essays").text).split(), return_inverse=True)
    places, counts = np.argsort(codes), np.bincount(codes)
    starts, chosen = counts.cumsum() - counts, [rng.choice(codes, learners)]
    for _ in range(length - 1):
        place = places[starts[chosen[-1]] + rng.integers(counts[chosen[-1]])]
        chosen.append(codes[(place + 1) % len(codes)])
    chosen, (source, copier) = np.column_stack(chosen), pairs_among(learners).T
    chosen[copier] = np.where(rng.random((len(copier), length)) < 0.95, chosen[source], chosen[copier])
    course = written(np.array([[" ".join(words[row])] for row in chosen], object), rng)
    course.groups = pairs_among(learners).tolist()
    return course


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help=DATA_HELP)
    parser.add_argument("shape", choices=[*SIZES, "randomised", "essays"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--learners", type=int, default=20000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, pool = np.random.default_rng(args.seed), credential_pool(args.data)
    if args.shape == "essays":
        course = large_essays(pool, rng, args.learners)
    elif args.shape == "randomised":
        course = large_randomised(pool, rng, args.learners)
    else:
        course = large(pool, rng, args.shape, args.learners)
    course.table("course-v1:TrialX+LARGE+2026").to_csv(args.path, index=False)
    print(json.dumps([[f"learner{i}" for i in group] for group in course.groups]))


if __name__ == "__main__":
    main()
