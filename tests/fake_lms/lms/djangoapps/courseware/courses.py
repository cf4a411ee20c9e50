from django.http import Http404
from xmodule.modulestore.django import modulestore

from .access import has_access


def get_course_with_access(user, action, course_key):
    store = modulestore()
    if not (store.has_course(course_key) and has_access(user, action, course_key)):
        raise Http404
    return store.get_course_alone(course_key)
