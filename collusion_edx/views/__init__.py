"""The staff pages. They read stored results and queue jobs; they never analyse."""
