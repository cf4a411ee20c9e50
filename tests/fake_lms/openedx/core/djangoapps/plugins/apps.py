from django.apps import AppConfig
from edx_django_utils.plugins import connect_plugin_receivers


class PluginsConfig(AppConfig):
    name = "openedx.core.djangoapps.plugins"

    def ready(self):
        connect_plugin_receivers("lms.djangoapp")
