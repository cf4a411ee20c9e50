"""Answers passed on: one account, the *source*, learns the key, and another, the *follower*, is then right.

`lessons` finds when each account had each key, and `timing` who answered just after. `search` picks the pairs worth
scoring, `model` says what to expect of a learner alone, and `score` how rare a pair is. docs/method/passed-on.md gives
the argument. A constant "chosen on trials" was picked on the courses of benchmarks/passed_on.py, and is not derived.
"""
