"""The setting SITES holds each site's configuration by its host name."""

from crum import get_current_request
from django.conf import settings


def get_value(name, default=None):
    request = get_current_request()
    return getattr(settings, "SITES", {}).get(request and request.get_host(), {}).get(name, default)


def get_value_for_org(org, name, default=None):
    sites = getattr(settings, "SITES", {}).values()
    return next((site.get(name, default) for site in sites if org in site.get("course_org_filter", ())), default)
