"""Shows the staff of an Open edX course which learners answered exams together."""

__version__ = "0.1.0"
