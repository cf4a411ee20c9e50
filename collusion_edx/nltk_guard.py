"""Keeps our dependencies out of the LMS's web processes. Importing this module switches it on.

The LMS imports nltk to grade chemistry, and nltk imports scikit-learn, and with it pandas, wherever it finds it.
Merely installing this package would so load both into every process. Here nltk finds what it did before: nothing.
"""

import sys


class _Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "sklearn" and _importing_nltk():
            raise ModuleNotFoundError("collusion_edx hides scikit-learn from nltk", name=name)


def _importing_nltk() -> bool:
    from traceback import walk_stack  # Not at the top, since a .pth file may import us at every start of Python.

    return any(frame.f_globals.get("__name__") == "nltk" for frame, _line in walk_stack(None))


sys.meta_path.insert(0, _Finder())
