"""One course as every method sees it: the answer matrix, which answers are equal, and who is likely to be right."""
