"""Which courses exist, and which exam holds each problem."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from django.apps import apps
from django.conf import settings
from opaque_keys.edx.keys import CourseKey

from collusion_edx.analysis.inputs import Exam, ProblemSettings
from collusion_edx.conf import PREFIX, Setting, conf, course_key
from collusion_edx.reading.written import OPEN_RESPONSE, without_markup
from collusion_edx.records.exams import Placement as Placement

T = TypeVar("T")

BANKS = ("itembank", "library_content")
# What the platform makes of Show Answer where each learner has due dates of their own.
WITHOUT_DUE_DATES = {
    "attempted": "attempted_no_past_due",
    "closed": "after_all_attempts",
    "correct_or_past_due": "answered",
    "finished": "after_all_attempts_or_correct",
    "past_due": "never",
}


def available() -> bool:
    """Asks Django and not the import system: the demo may run where the platform is installed but not set up."""
    return apps.is_installed("lms.djangoapps.courseware")


def platform_key(course_id: str) -> CourseKey | None:
    """The key to ask the platform with, or None if there is nothing to ask."""
    return course_key(course_id) if available() else None


def _overviews() -> Any:
    from openedx.core.djangoapps.content.course_overviews.models import CourseOverview

    return CourseOverview.objects


def course_ids() -> list[str]:
    return sorted(course_titles())


def as_listed(course_id: str) -> str:
    """The id as the LMS spells it. Its look-ups ignore case, so another spelling would pass for a second course."""
    listed = (
        list(map(str, _overviews().filter(id__iexact=course_id).values_list("id", flat=True)))
        if platform_key(course_id)
        else []
    )
    return listed[0] if listed and course_id not in listed else course_id


def site_value(name: str, course_id: str | None, default: T) -> T:
    """From the configuration of the site that has the course's organisation, or else of the request's site."""
    if not available():
        return default
    from openedx.core.djangoapps.site_configuration import helpers

    key = course_key(course_id or "")
    value: T = (key and helpers.get_value_for_org(key.org, name)) or helpers.get_value(name, default)
    return value


class SiteWords(NamedTuple):
    contact: str
    policy_url: str
    appeal_days: int


def site_words(course_id: str) -> SiteWords:
    """What the course's site tells learners. A value that its configuration has in the wrong form is passed over."""

    def value(name: str) -> Any:
        own = site_value(PREFIX + name, course_id, getattr(conf, name))
        return own if Setting.RULES[name][1](own) else getattr(conf, name)

    general = site_value("CONTACT_EMAIL", course_id, getattr(settings, "CONTACT_EMAIL", ""))
    return SiteWords(value("CONTACT") or general, value("POLICY_URL"), value("APPEAL_DAYS"))


def course_title(course_id: str) -> str | None:
    """None for an unknown course."""
    return course_titles([course_id]).get(course_id)


def course_titles(course_ids: Iterable[str] | None = None) -> dict[str, str]:
    """Of these courses, or of all, that the LMS lists. It takes one query, and one more if any is a custom course."""
    if not available():
        return {}
    wanted = None if course_ids is None else set(filter(None, map(course_key, course_ids)))
    overviews = _overviews() if wanted is None else _overviews().filter(id__in=wanted)
    # MySQL ignores case, and the platform's role checks do not.
    titles = {
        key: title for key, title in overviews.values_list("id", "display_name") if wanted is None or key in wanted
    }
    deleted = _deleted_custom_courses(titles)
    return {str(key): title or str(key) for key, title in titles.items() if key not in deleted}


def _deleted_custom_courses(keys: Iterable[CourseKey]) -> set[CourseKey]:
    """The modulestore claims to have a custom course (CCX) as long as it has the parent, and then fails to load it."""
    custom = {key: int(key.ccx) for key in keys if hasattr(key, "ccx")}
    if not (custom and apps.is_installed("lms.djangoapps.ccx")):
        return set()
    from lms.djangoapps.ccx.models import CustomCourseForEdX

    present = set(CustomCourseForEdX.objects.filter(id__in=custom.values()).values_list("id", flat=True))
    return {key for key, number in custom.items() if number not in present}


def course_exists(course_id: str) -> bool | None:
    """None without a platform, so that nothing is deleted for want of an answer."""
    if not available():
        return None
    if (key := course_key(course_id)) is None or _deleted_custom_courses([key]):
        return False
    from xmodule.modulestore.django import modulestore

    # The overviews are a cache that operators may empty; the modulestore has the last word.
    return bool(_overviews().filter(id=key).exists() or modulestore().has_course(key))


def was_studied(course_id: str, user_id: int | None = None) -> bool:
    """Whether this user, or anyone, took the course on this LMS. Their states outlive its deletion."""
    if (key := platform_key(course_id)) is None:
        return False
    from lms.djangoapps.courseware.models import StudentModule

    states = StudentModule.objects.filter(course_id=key)
    return bool((states if user_id is None else states.filter(student_id=user_id)).exists())


def published_at(course_id: str) -> datetime | None:
    """It moves whenever the outline may have changed, and costs far less than reading that."""
    key = platform_key(course_id)
    return _overviews().filter(id=key).values_list("modified", flat=True).first() if key else None


def outline(course_id: str) -> dict[str, Placement] | None:
    """The published scored blocks by key, in course order. It loads the whole course: keep it out of requests."""
    if (key := platform_key(course_id)) is None or _deleted_custom_courses([key]):
        return None
    from xmodule.modulestore.django import modulestore

    store = modulestore()
    with store.bulk_operations(key):
        course = store.get_course(key, depth=None)
        return None if course is None else dict(_problems(key, course, course))


def _problems(
    key: CourseKey, course: Any, block: Any, subsection: Any = None, in_bank: bool = False
) -> Iterator[tuple[str, Placement]]:
    kind = block.location.block_type
    if kind == "sequential":
        subsection = block
    elif kind == "problem" and subsection is not None:
        placement = Placement(
            Exam(_usage_key(key, subsection), subsection.display_name_with_default),
            block.display_name_with_default,
            graded=bool(block.graded),
            randomised=block.rerandomize != "never",
            settings=_settings(course, block, in_bank),
        )
        yield _usage_key(key, block), placement
    elif subsection is not None and (kind == OPEN_RESPONSE or getattr(block, "has_score", False)):
        exam = Exam(_usage_key(key, subsection), subsection.display_name_with_default)
        prompts = (without_markup(one.get("description", "")) for one in getattr(block, "prompts", ()))
        settings, title = ProblemSettings(prompt="\n".join(prompts)), block.display_name_with_default
        read = kind == OPEN_RESPONSE and conf.RECORD_TEXTS
        yield _usage_key(key, block), Placement(exam, title, bool(block.graded), False, settings, read)
    children = block.get_children()
    # A bank that deals all of its problems, as a count of -1 does, only shuffles them.
    deals = kind in BANKS and 0 <= block.max_count < len(children)
    for child in children:
        yield from _problems(key, course, child, subsection, in_bank or deals)


def _settings(course: Any, problem: Any, in_bank: bool) -> ProblemSettings:
    from openedx.features.course_experience import RELATIVE_DATES_FLAG

    show_answer = problem.showanswer or "never"  # The platform never grants it under an empty value.
    if course.self_paced and RELATIVE_DATES_FLAG.is_enabled(course.id):
        show_answer = WITHOUT_DUE_DATES.get(show_answer, show_answer)
    # As the problem's own `close_date`, which would miss that a self-paced course ignores due dates.
    due = (None if course.self_paced else problem.due) or course.end
    return ProblemSettings(
        show_answer=show_answer,
        attempts_before_show_answer=problem.attempts_before_showanswer_button or 0,
        show_correctness=problem.show_correctness or "always",
        max_attempts=problem.max_attempts,
        due=(due + (problem.graceperiod or timedelta())).timestamp() if due else None,
        in_bank=in_bank,
    )


def _usage_key(key: CourseKey, block: Any) -> str:
    """As events spell it: a stored location may carry a branch and a version."""
    return str(key.make_usage_key(block.location.block_type, block.location.block_id))
