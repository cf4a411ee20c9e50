"""The hooks through which the LMS lets a plugin add to its settings. They add, and never replace."""
