"""The access log, in words."""

from collusion_edx import api
from collusion_edx.report.figures import HtmlTable
from collusion_edx.report.formats import _, filled, moment
from collusion_edx.report.review_words import actor_name

from .base import Visit
from .settings_form import changed_in_words


def access_log(visit: Visit, number: int | None = None) -> HtmlTable:
    """The latest accesses to one case, or to anything in the course but the cases that are about the reader."""
    own = visit.own_cases()
    lines = [line for line in api.get_access_log(visit.course_id, number) if line.number not in own]
    rows = [(actor_name(line.actor), _what(visit, line), moment(line.at)) for line in lines]
    return HtmlTable((_("Who"), _("What"), _("When")), rows)


def _what(visit: Visit, line: api.AccessLine) -> str:
    action = {
        api.AccessKind.OPENED: _("Opened case %(number)s"),
        api.AccessKind.EXPORTED: _("Exported case %(number)s"),
        api.AccessKind.COPY: _("Exported the copy of case %(number)s for %(learner)s"),
        api.AccessKind.LETTER: _("Exported the letter of case %(number)s to %(learner)s"),
        api.AccessKind.INTERVIEW: _("Exported the interview sheet of case %(number)s for %(learner)s"),
        api.AccessKind.DOWNLOADED: _("Downloaded"),
        api.AccessKind.COMPARED: _("Compared learners"),
        api.AccessKind.METHOD: _("Saw a method's groups"),
        api.AccessKind.PATTERN: _("Saw the names in a shared pattern"),
        api.AccessKind.SETTINGS: _("Changed the settings"),
    }[line.kind]
    learner = line.subject.username if line.subject and not visit.hide_names else _("a learner")
    detail = (
        changed_in_words(line.detail, hide_names=visit.hide_names)
        if line.kind is api.AccessKind.SETTINGS
        else line.detail
    )
    return filled(action, number=str(line.number), learner=learner) + (f" ({detail})" if detail else "")
