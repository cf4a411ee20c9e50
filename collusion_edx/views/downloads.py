"""The course's tables, as CSV or JSON."""

from collections.abc import Iterator
from itertools import islice

import msgspec
from django.http import Http404, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from collusion_edx import api
from collusion_edx.report.formats import _
from collusion_edx.report.tables import Rows, csv_lines, records

from .base import Visit, staff_view


def on_offer(course: api.CourseView, *, matrices: bool = False) -> list[tuple[str, str]]:
    titles = {
        "cases": _("The members of each case"),
        "pairs": _("Every pair within each case"),
        "smc": _("Answer distances (SMC matrix)"),
        "mad": _("Seconds apart (MAD matrix)"),
    }
    return [(name, titles[name]) for name in api.table_names(course) if (name in api.MATRICES) == matrices]


@staff_view("GET")
def download(visit: Visit, name: str, extension: str) -> HttpResponseBase:
    if extension not in ("csv", "json"):
        raise Http404
    rows = api.export_table(visit.course_id, name, by=visit.actor, extension=extension)
    return StreamingHttpResponse(
        csv_lines(rows) if extension == "csv" else _json(rows, square=name in api.MATRICES),
        content_type="text/csv; charset=utf-8" if extension == "csv" else "application/json",
        headers={"Content-Disposition": content_disposition_header(True, visit.file_name(f"{name}.{extension}"))},
    )


def _json(rows: Rows, *, square: bool) -> Iterator[bytes]:
    """A list of objects. Those of a matrix have one list of values, in the rows' own order."""
    found = ({"learner": row[0], "values": row[1:]} for row in islice(rows, 1, None)) if square else records(rows)
    yield b"["
    for index, record in enumerate(found):
        yield (b",\n" if index else b"\n") + msgspec.json.encode(record)
    yield b"\n]\n"
