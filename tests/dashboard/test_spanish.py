"""When one of these fails, run `make translations`, translate what is empty or fuzzy, and run it again."""

import gettext
import os
import shutil
import subprocess
import sys

import pytest

from collusion_edx.report.pages import PACKAGE

from .courses import decide, page, save_settings, text, url

CATALOGUE = "locale/es/LC_MESSAGES/django"


def messages(path):
    with path.open("rb") as file:
        return {key: value for key, value in gettext.GNUTranslations(file)._catalog.items() if key}


@pytest.mark.skipif(not shutil.which("xgettext"), reason="gettext is not installed.")
def test_the_shipped_catalogue_is_complete_and_current(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "package", ignore=shutil.ignore_patterns("__pycache__"))
    environment = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    subprocess.run([sys.executable, "-m", "django", "makemessages", "--all"], cwd=copy, env=environment, check=True)
    source = copy / f"{CATALOGUE}.po"
    for lacking in ("--untranslated", "--only-fuzzy", "--only-obsolete"):
        assert subprocess.check_output(["msgattrib", lacking, source], text=True) == ""
    subprocess.run(["msgfmt", "--check-format", "--output-file", tmp_path / "fresh.mo", source], check=True)
    assert messages(PACKAGE / f"{CATALOGUE}.mo") == messages(tmp_path / "fresh.mo")


@pytest.mark.parametrize("language", ["es", "es-419"])
def test_the_pages_speak_spanish(teacher, scanned, settings, language):
    settings.LANGUAGES = [("en", "English"), (language, "Español")]
    teacher.defaults["HTTP_ACCEPT_LANGUAGE"] = language
    assert "2 grupos por revisar." in text(teacher.get(url("overview")))
    assert "Decisión: Remitido" in text(decide(teacher, 1, "referred"))
    assert page(teacher.get(url("case_file", 1))).html["lang"] == language
    saved = page(save_settings(teacher, false_alarm_rate="0.5", since="2026-01-02"))
    assert [saved.select_one(f"[name={name}]")["value"] for name in ("false_alarm_rate", "since")] == [
        "0.5",
        "2026-01-02",
    ]
