"""The verdict depends on the submissions alone."""

from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from collusion_edx.analysis import resources

from .courses import OPTIONS, SHAPES, middling, plain, plant, verdict

quick = settings(max_examples=12, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32 - 1)
shapes = st.sampled_from(["plain", "no times", "class of ten", "item banks", "one favourite option", "wrong keys"])


def colluding(shape, rng):
    course = SHAPES[shape](rng)
    members = middling(course, 5)
    plant(course, rng, members[:3])
    plant(course, rng, members[3:], rate=0.7)
    return course


def summary(result, rename=str):
    cases = [(sorted(rename(m.username) for m in case.members), case.score) for case in result.cases]
    return cases, result.reach, result.unjudged


@quick
@given(shapes, seeds)
def test_order_of_rows_does_not_matter(shape, seed):
    rng = np.random.default_rng(seed)
    attempts = colluding(shape, rng).attempts()
    order, items = rng.permutation(len(attempts.learner)), rng.permutation(len(attempts.items))
    columns = {name: values[order] for name, values in vars(attempts).items() if isinstance(values, np.ndarray)}
    columns["item"] = np.argsort(items)[columns["item"]]
    assert verdict(replace(attempts, items=tuple(attempts.items[i] for i in items), **columns)) == verdict(attempts)


@quick
@given(shapes, seeds)
def test_names_do_not_matter(shape, seed):
    rng = np.random.default_rng(seed)
    course = colluding(shape, rng)
    names = [f"n{number}" for number in rng.permutation(len(course.text))]
    renamed = summary(verdict(course.attempts(names)), lambda name: f"u{names.index(name)}")
    assert renamed == summary(verdict(course.attempts()))


@quick
@given(shapes, seeds, st.permutations(["w", "x", "y", "z"]))
def test_names_of_options_do_not_matter(shape, seed, letters):
    course = colluding(shape, np.random.default_rng(seed))
    text = np.vectorize(dict(zip(OPTIONS, letters, strict=True), **{"": ""}).get, otypes=[object])(course.text)
    assert summary(verdict(replace(course, text=text).attempts())) == summary(verdict(course.attempts()))


def test_small_blocks_give_the_result_of_one_block(monkeypatch):
    rng = np.random.default_rng(0)
    course = plain(rng, learners=200)
    plant(course, rng, middling(course, 12), rate=0.8)
    whole = verdict(course.attempts())
    monkeypatch.setattr(resources, "BLOCK", 32)
    assert whole.cases
    assert summary(verdict(course.attempts())) == summary(whole)
