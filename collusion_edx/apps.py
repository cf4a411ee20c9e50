"""The plugin's declaration. The LMS imports this while its settings load, so it touches no setting and no model."""

from django.apps import AppConfig, apps

from . import nltk_guard  # noqa: F401

LMS = "lms.djangoapp"
RETIREMENT = "openedx.core.djangoapps.user_api.accounts.signals"


class CollusionConfig(AppConfig):
    name = "collusion_edx"
    verbose_name = "Exam integrity"
    default_auto_field = "django.db.models.BigAutoField"

    plugin_app = {
        "url_config": {LMS: {"namespace": name, "regex": r"^", "relative_path": "urls"}},
        "settings_config": {
            LMS: {
                "common": {"relative_path": "settings.common"},
                "production": {"relative_path": "settings.production"},
            }
        },
        "signals_config": {
            LMS: {
                "relative_path": "tracking",
                "receivers": [
                    # Both, since operators choose the steps of their retirement pipeline.
                    {"receiver_func_name": "retire_user", "signal_path": f"{RETIREMENT}.USER_RETIRE_LMS_MISC"},
                    {"receiver_func_name": "retire_user", "signal_path": f"{RETIREMENT}.USER_RETIRE_LMS_CRITICAL"},
                ],
            }
        },
    }

    def import_models(self) -> None:
        super().import_models()
        # The event bus looks its signals up in its own `ready`, which may come before ours.
        if apps.is_installed("openedx_events"):
            from . import events  # noqa: F401

    def ready(self) -> None:
        from . import checks, tasks  # noqa: F401
