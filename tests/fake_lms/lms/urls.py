from django.http import HttpResponse
from django.urls import path, re_path
from edx_django_utils.plugins import get_plugin_url_patterns

urlpatterns = [
    path("login", lambda request: HttpResponse("Sign in")),
    # The LMS's catch-all for static tabs comes before every plugin.
    re_path(r"^courses/[^/]+/[^/]+/$", lambda request: HttpResponse("A static tab")),
    *get_plugin_url_patterns("lms.djangoapp"),
]
