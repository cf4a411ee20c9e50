from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path, re_path
from django.utils.html import format_html
from django.views.decorators.csrf import csrf_exempt
from edx_django_utils.plugins import get_plugin_url_patterns


@csrf_exempt
def sign_in(request):
    """It asks for no password."""
    if request.method == "POST":
        login(request, User.objects.get(username=request.POST["username"]))
        return redirect(request.POST["next"] or "/dashboard")
    form = '<link rel=icon href=data:,><form method=post><input name=username><input type=hidden name=next value="{}">'
    return HttpResponse(format_html(form + "<button>Sign in</button></form>", request.GET.get("next", "")))


urlpatterns = [
    path("login", sign_in),
    path("dashboard", login_required(lambda request: HttpResponse("<link rel=icon href=data:,>My courses"))),
    path("event", csrf_exempt(lambda request: HttpResponse())),
    # The LMS's catch-all for static tabs comes before every plugin.
    re_path(r"^courses/[^/]+/[^/]+/$", lambda request: HttpResponse("A static tab")),
    *get_plugin_url_patterns("lms.djangoapp"),
]
