"""Words, figures and pages from a result."""
