from django.conf import settings
from django.http import HttpResponse
from mako.lookup import TemplateLookup


def render_to_response(template_name, dictionary, request=None):
    template = TemplateLookup(settings.MAKO_TEMPLATE_DIRS_BASE).get_template(template_name)
    return HttpResponse(template.render(**dictionary))
