"""Run the calibrated verdict on many simulated courses of each shape that the tests try a few of.

python -m benchmarks.shapes [--courses 100]
"""

from __future__ import annotations

import argparse

import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--courses", type=int, default=100, help="of each shape")
    courses = parser.parse_args().courses
    from tests.shared_answers.courses import SHAPES, middling, named, plant, verdict

    for shape, build in SHAPES.items():
        wronged = found = 0
        for seed in range(courses):
            rng = np.random.default_rng(seed)
            course = build(rng)
            wronged += bool(verdict(course.attempts()).cases)
            found += plant(course, rng, middling(course, 2)) in named(verdict(course.attempts()))
        print(f"{shape:28} wronged {wronged}/{courses}  pair found {found}/{courses}", flush=True)


if __name__ == "__main__":
    main()
