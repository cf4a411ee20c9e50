"""The body of `collusion_edx.scan`."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from collusion_edx.analysis.resources import seldom_collecting
from collusion_edx.errors import InputError
from collusion_edx.reading.files import read_files

from .options import share_in
from .outputs import Outputs
from .results import ScanResult
from .running import run_scan
from .scanning import Needs


@seldom_collecting()
def scan_sources(source: Any, course: str | None, method: str, options: Mapping[str, Any]) -> ScanResult:
    sources = [source] if isinstance(source, str | PathLike) or not hasattr(source, "__iter__") else source
    sources = [source] if isinstance(source, pd.DataFrame) else list(sources)
    if not sources or not all(isinstance(one, str | PathLike | pd.DataFrame) for one in sources):
        raise InputError("Give a path, a pandas data frame, or a list of them.")
    options = {name: value for name, value in options.items() if value is not None}
    outputs = Outputs(
        **{name: Path(options.pop(name)) for name in ("report", "pairs", "case_files") if name in options}
    )
    needs = Needs(method, pass_mark=share_in(options.pop("pass_mark", Needs.pass_mark)))
    # In this process alone: others would import the caller's script again.
    scanned, notes = run_scan(lambda: read_files(sources, course=course), options, needs, outputs, keep_scans=True)
    refusals = [one.refusal for one, _ in scanned if one.refusal]
    if len(refusals) == len(scanned):
        raise InputError(" ".join(refusals or notes))
    for refusal in refusals:
        warnings.warn(refusal, stacklevel=4)  # Past the decorator and `collusion_edx.scan`.
    return ScanResult(scanned, method, notes)
