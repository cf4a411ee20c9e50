"""When one of these fails, run `make translations`, translate what is empty or fuzzy, and run it again."""

import gettext
import os
import re
import shutil
import subprocess
import sys

import pytest
from bs4 import BeautifulSoup
from django.test import Client
from django.urls import reverse
from django.utils import translation

from collusion_edx import api
from collusion_edx.analysis.cases import Case
from collusion_edx.report import PACKAGE
from collusion_edx.report.kinds import case_context
from collusion_edx.report.pages import render
from tests import lms
from tests.passed_on.courses import Term, detect
from tests.patterns.courses import with_both_patterns

from .courses import form_values, names, page, save_settings, simulated, text, url
from .deciding import decide, invite, open_step

CATALOGUE = "locale/es/LC_MESSAGES/django"
# Words that few English sentences do without, and that no Spanish one has.
ENGLISH = re.compile(r".{0,40}\b(?:the|and|of|is|are|was|were|to|in|on|for|not|with|this|their)\b.{0,40}", re.I)


@pytest.fixture
def spanish(teacher, settings):
    settings.LANGUAGES = [("en", "English"), ("es", "Español")]
    teacher.defaults["HTTP_ACCEPT_LANGUAGE"] = "es"
    return teacher


def english_in(words, attempts):
    """The simulated course's own titles and answers are English, and rightly stay so."""
    own = {*(one.title for one in (*attempts.exams, *attempts.items)), *attempts.labels.values()}
    for phrase in sorted(filter(ENGLISH.search, own), key=len, reverse=True):
        words = words.replace(phrase, "")
    return ENGLISH.findall(words)


def assert_spanish(response, phrase):
    words = text(response)
    assert phrase in words
    assert english_in(words, simulated()[0].attempts) == []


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
    assert "2 casos por revisar." in text(teacher.get(url("overview")))
    assert "Remisión a un comité: " in text(decide(teacher, 1, "referred"))
    assert page(teacher.get(url("case_file", 1))).html["lang"] == language
    saved = page(save_settings(teacher, false_alarm_rate="0.5", since="2026-01-02"))
    assert [saved.select_one(f"[name={name}]")["value"] for name in ("false_alarm_rate", "since")] == [
        "0,5",
        "2026-01-02",
    ]


def test_no_page_of_the_tab_keeps_an_english_sentence(spanish, scanned):
    for address, phrase in {
        url("overview"): "Qué se comprobó",
        url("case", 1): "Escuchar y decidir",
        url("case_file", 1): "Respuestas compartidas: cómo funciona",
        url("questions"): "Discriminación",
        url("methods"): "Métodos publicados",
        url("engagement"): "Nunca son un indicio contra una persona",
        url("settings"): "Exámenes que se excluyen",
        reverse("collusion_edx:site"): "Casos por revisar",
    }.items():
        assert_spanish(spanish.get(address), phrase)
    first, second = names(scanned.groups[1])
    compared = spanish.post(url("compare"), {"first": first, "second": second}, follow=True)
    assert_spanish(compared, "su coincidencia forma parte de sus indicios")


def test_a_learner_is_heard_in_spanish(spanish, scanned, mailoutbox):
    (user,) = lms.add_users(scanned.groups[0][:1])
    lms.set_profile(user, language="es")
    assert_spanish(open_step(spanish, "invite", 1, [user.username]), "Fecha límite para contestar")
    invited = invite(spanish, 1, [user.username])
    assert_spanish(invited, "Carta enviada por correo")
    assert_spanish(spanish.get(page(invited).select_one("a[href*='/interview/']")["href"]), "¿Cómo se preparó")

    (mail,) = mailoutbox
    assert "No se ha decidido nada" in mail.body
    assert ENGLISH.findall(mail.subject + mail.body) == []
    address = re.search(r"/exam-integrity/letter/\S+", mail.body)[0]
    learner = Client(HTTP_ACCEPT_LANGUAGE="es")
    learner.force_login(user)
    letter = learner.get(address)
    assert_spanish(letter, "Qué ocurre después")
    form = page(letter).select_one("form:has(textarea)")
    reply = form_values(form) | {form.textarea["name"]: "Estudié a solas."}
    assert_spanish(learner.post(address, reply, follow=True), "Se ha recibido su declaración.")


def test_patterns_are_in_spanish(spanish, course, tmp_path):
    api.import_files([with_both_patterns().write_table(tmp_path / "answers.csv", "Examen {}")])
    api.scan_course(lms.COURSE)
    assert_spanish(spanish.get(url("overview")), "Patrón 2")
    for number in (1, 2):
        assert_spanish(spanish.get(url("pattern", number)), "Causas posibles")


def test_answers_passed_on_are_in_spanish():
    term = Term(self_paced=False)
    term.second_account()
    with translation.override("es"):
        (finding,) = case_context(Case.of(detect(term.attempts()).findings))
        html = "".join(render(finding["templates"][part], finding) for part in ("summary", "evidence", "appendix"))
    assert "Aciertos al primer intento" in html
    assert english_in(BeautifulSoup(html, "html.parser").get_text(" "), term.base.attempts) == []
