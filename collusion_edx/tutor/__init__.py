"""The Tutor plugin. It runs on the operator's own machine and imports nothing but Tutor."""
