"""Learners who share errors that neither chance nor an outside cause explains. See docs/method/shared-answers.md."""
