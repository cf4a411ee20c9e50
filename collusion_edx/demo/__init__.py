"""A simulated course, and the real app served on this computer to show it or other files."""
