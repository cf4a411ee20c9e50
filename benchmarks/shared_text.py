"""Shared text in real essays and short answers: the trial courses, harder copies, and honest look-alikes.

python -m benchmarks.shared_text DATA [SCENARIO ...] [--courses 40] [--seed 0]
"""

from __future__ import annotations

import argparse
import re
from functools import partial
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import pandas as pd

import collusion_edx
from benchmarks.trials import texts
from benchmarks.trials.cohorts import DATA_HELP, Pool, Rng, credential_pool
from benchmarks.trials.score import Tally
from benchmarks.trials.texts import TextCourse, copied, essays


def misspelt(pool: Pool, rng: Rng, share: float) -> TextCourse:
    """Besides changing words, the copiers lose, swap, replace or add a letter in a quarter of them."""

    def slip(found: re.Match[str]) -> str:
        word, at, new = found[0], int(rng.integers(len(found[0]) - 1)), rng.choice(list(ascii_lowercase))
        middle = rng.choice([word[at + 1], word[at + 1] + word[at], new + word[at + 1], new + word[at : at + 2]])
        return word[:at] + middle + word[at + 2 :] if rng.random() < 0.25 else word

    course = copied(essays(pool, rng), rng, share)
    for copier in (copier for _, *copiers in course.groups for copier in copiers):
        course.texts[copier, 0] = re.sub("[A-Za-z]{3,}", slip, course.texts[copier, 0])
    return course


def first_half(pool: Pool, rng: Rng) -> TextCourse:
    """Word for word, and in one piece."""
    course = essays(pool, rng)
    source, own = (text.split() for text in course.texts[:2, 0])
    course.texts[1, 0], course.groups = " ".join(source[: len(source) // 2] + own[len(own) // 2 :]), [[0, 1]]
    return course


def without_marks(pool: Pool, rng: Rng) -> TextCourse:
    course = texts.quoting(pool, essays(pool, rng), rng)
    course.texts[:, 0] = [text.replace('"', "") for text in course.texts[:, 0]]
    return course


def two_quote(pool: Pool, rng: Rng) -> TextCourse:
    """One passage of 80 to 160 words, without quotation marks."""
    course, reading = (
        essays(pool, rng),
        " ".join(texts.data(pool.folder, "rewrites").query("category == 'orig'").text).split(),
    )
    course.texts[:2, 0] += " " + " ".join(reading[rng.integers(len(reading) - 160) :][: rng.integers(80, 160)])
    return course


def reciting(pool: Pool, rng: Rng, learners: int) -> TextCourse:
    """So many learners each know half of the textbook's answers by heart."""
    course = texts.short_answers(pool, rng)
    for answers in course.texts.T:
        definition = sorted(answers, key=len)[-8]
        answers[answers == definition] = ""
        answers[:learners][rng.random(learners) < 0.5] = definition
    return course


SCENARIOS = {
    **texts.HONEST,
    "essays-8": partial(essays, learners=8),
    "quoting-without-marks": without_marks,
    "two-quote": two_quote,
    **{f"reciting-{count}": partial(reciting, learners=count) for count in (2, 3, 4, 8)},
    **texts.PLANTED,
    **texts.SLIGHT,
    "misspelt": partial(misspelt, share=1),
    "misspelt-half": partial(misspelt, share=0.5),
    "first-half": first_half,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help=DATA_HELP)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--courses", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    pool = credential_pool(args.data)
    for name in args.scenarios or SCENARIOS:
        seeds = range(args.seed, args.seed + args.courses)
        built = {f"c{seed}": SCENARIOS[name](pool, np.random.default_rng([seed, *name.encode()])) for seed in seeds}
        table = pd.concat(course.table(key) for key, course in built.items())
        found = [collusion_edx.scan(table, method=method).groups for method in ("calibrated", "patterns")]
        in_cases, in_either = Tally(), Tally()
        for key, course in built.items():
            cases, patterns = (list(map(set, groups.members[groups.course_id == key])) for groups in found)
            in_cases.add(course.groups, cases, [])
            in_either.add(course.groups, cases, patterns)
        line = f"{name:22} wronged {in_cases.wronged}/{len(built)}  with a pattern {found[1].course_id.nunique()}"
        if planted := in_cases.planted:
            line += f"  in a case {in_cases.found / planted:.2f}, or a pattern {in_either.found / planted:.2f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
