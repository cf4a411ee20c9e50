"""The REST API's views. They have the pages' access rules, and hand out the rows of the downloads."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from datetime import UTC
from functools import partial
from typing import Any, TypeVar

from django.http import HttpResponseBase
from django.urls import path, reverse
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from msgspec import to_builtins
from rest_framework import exceptions, serializers
from rest_framework.authentication import SessionAuthentication
from rest_framework.pagination import PageNumberPagination
from rest_framework.permissions import IsAuthenticated
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from collusion_edx import api, edxapp
from collusion_edx.report.tables import records

from ..base import actor_of, visit_of
from ..site import LABELS, reviewable_courses
from .schema import LARGEST_PAGE, PAGE_SIZE, ListedCourse, openapi

T = TypeVar("T")

_AUTHENTICATION, _PERMISSIONS = edxapp.api_guards()


class IsActive(IsAuthenticated):
    """The LMS's JWT authentication lets inactive users in."""

    def has_permission(self, request: Request, view: APIView) -> bool:
        return bool(super().has_permission(request, view) and request.user.is_active)


class Pages(PageNumberPagination):
    page_size, max_page_size, page_size_query_param = PAGE_SIZE, LARGEST_PAGE, "page_size"


class Endpoint(APIView):
    authentication_classes = [*_AUTHENTICATION, SessionAuthentication]
    permission_classes = [IsActive, *_PERMISSIONS]
    renderer_classes = [JSONRenderer]
    http_method_names = ["get", "head", "options"]
    schema = swagger_schema = None  # It has a schema of its own, and stays out of the LMS's public one.

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, api.OwnCase):
            exc = exceptions.PermissionDenied("This case is about you.")
        return super().handle_exception(exceptions.NotFound() if isinstance(exc, api.NotFound) else exc)

    def finalize_response(self, *args: Any, **kwargs: Any) -> HttpResponseBase:
        response: HttpResponseBase = super().finalize_response(*args, **kwargs)
        add_never_cache_headers(response)
        return response

    def paged(self, items: Sequence[T] | api.Listing[T], as_json: Callable[[list[T]], object]) -> Response:
        pages = Pages()
        return pages.get_paginated_response(as_json(pages.paginate_queryset(items, self.request)))


class Courses(Endpoint):
    def get(self, request: Request) -> Response:
        titles = reviewable_courses(request)

        def as_json(course_ids: list[str]) -> object:
            lines = {line.course_id: line for line in api.get_site(course_ids, by=actor_of(request)).courses}
            return to_builtins([ListedCourse.of(lines[course_id], titles[course_id]) for course_id in course_ids])

        return self.paged(sorted(titles), as_json)


class Cases(Endpoint):
    def get(self, request: Request, course_id: str) -> Response:
        by = visit_of(request, course_id).actor
        as_json = partial(api.export_cases, course_id, by=by, download="API: cases")
        return self.paged(api.get_cases(course_id, by=by), as_json)


class OneCase(Endpoint):
    def get(self, request: Request, course_id: str, number: int) -> Response:
        return Response(api.export_case(course_id, number, by=visit_of(request, course_id).actor))


class Members(Endpoint):
    def get(self, request: Request) -> Response:
        by = actor_of(request)
        # A plus that was not escaped arrives as a space, in a course's id and in a time's offset.
        asked = [one.replace(" ", "+") if ":" in one else one for one in request.query_params.getlist("course")]
        course_ids = [visit_of(request, one).course_id for one in asked] or list(reviewable_courses(request))
        states = [
            _valid("state", serializers.ChoiceField(LABELS), one) for one in request.query_params.getlist("state")
        ]
        since = request.query_params.get("changed_since")
        if since is not None:
            with timezone.override(UTC):
                since = _valid(
                    "changed_since", serializers.DateTimeField(), re.sub(r"(?<=:\d\d)(\.\d+)? ", r"\1+", since)
                )
        found = api.get_members(course_ids, by=by, labels=states, changed_since=since)
        return self.paged(found, lambda page: list(records(api.member_rows(page, by=by, download="API: members"))))


class Schema(Endpoint):
    def get(self, request: Request) -> Response:
        reviewable_courses(request)
        return Response(openapi(reverse("collusion_edx:api:schema").removesuffix("/schema/")))


def _valid(name: str, field: serializers.Field, text: str) -> Any:
    try:
        return field.run_validation(text)
    except exceptions.ValidationError as error:
        raise exceptions.ValidationError({name: error.detail}) from error


urlpatterns = [
    path("courses/", Courses.as_view(), name="courses"),
    path("courses/<path:course_id>/cases/", Cases.as_view(), name="cases"),
    path("courses/<path:course_id>/cases/<int:number>/", OneCase.as_view(), name="case"),
    path("members/", Members.as_view(), name="members"),
    path("schema/", Schema.as_view(), name="schema"),
]
