"""Arrays in, frozen results out. No Django and no I/O."""
