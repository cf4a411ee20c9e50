"""The template engine behind the tab, the demo and the offline files."""

from collections.abc import Mapping
from functools import cache

from django.template import Context, Engine, Library
from django.utils.safestring import SafeString

from collusion_edx.report import PACKAGE, formats, wording

register = Library()
for function in (
    formats.number,
    formats.out_of,
    formats.percent,
    formats.rate,
    wording.status,
    formats.duration,
    formats.day,
    formats.moment,
    formats.instant,
    wording.strength,
    wording.chance,
    wording.once_in,
):
    register.filter(function)
register.simple_tag(wording.assumption)
register.simple_tag(wording.by_chance)
register.simple_tag(wording.error_rate)


@cache
def stylesheets() -> list[str]:
    """As static files' names. The shared one comes first, since the others build on it."""
    sheets = sorted(PACKAGE.glob("static/collusion_edx/*.css"), key=lambda sheet: (sheet.stem != "dashboard", sheet))
    return [f"collusion_edx/{sheet.name}" for sheet in sheets]


@cache
def _engine() -> Engine:
    # Our own, so that rendering needs no site, and no site's context processors or escaping options apply.
    return Engine(dirs=[str(PACKAGE / "templates")], builtins=["django.templatetags.i18n", __name__])


def render(template: str, context: Mapping[str, object]) -> SafeString:
    # Unlocalised, since numbers also go into attributes; the filters localise those meant for readers.
    return _engine().get_template(template).render(Context(dict(context), use_l10n=False))
