"""Tells the site's monitoring service, if it has one, about the task in hand."""

from .courses import available


def report(**values: object) -> None:
    """Each becomes a custom attribute. None may name a learner."""
    if available():
        from edx_django_utils.monitoring import set_custom_attribute

        for name, value in values.items():
            set_custom_attribute(f"collusion_edx.{name}", value)


def report_exception() -> None:
    """The one being handled, which would otherwise go unseen, since the task goes on."""
    if available():
        from edx_django_utils.monitoring import record_exception

        record_exception()
