"""Trial courses whose truth is known: how they are built, written to a file, and scored."""
