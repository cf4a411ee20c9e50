"""The release's number, where every layer may read it."""

__version__ = "0.3.0"
