"""Shared answers in the words of format 2."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

from django.utils.text import Truncator, get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from collusion_edx.report.formats import MISSING, Person, duration, number, out_of

from .common import Plain, agreement, chance, counted, odds, rarity, strength


def finding(data: Plain, people: Sequence[Person], reader: int | None) -> Plain:
    is_copy, is_pair = reader is not None, len(people) == 2
    own = [link | {"counts": None} for link in data["links"] if reader in (link["a"], link["b"])]
    links = own[:3] if is_copy else _joining(data["links"])
    unproven = _unproven(links[0]["likeness"]) if is_pair else None
    once_in = [rarity(score) for at, score in enumerate(data["scores"]) if reader in (None, at)]
    notes = []
    if more := len(own) - len(links) if is_copy else 0:
        words = ngettext(
            "The answers also match those of %(count)s more member.",
            "The answers also match those of %(count)s more members.",
            more,
        )
        notes.append(counted(words, more))
    if is_copy:
        notes.append(
            _(
                "This copy does not say on how many questions the answers agree or differ, since another learner's "
                "mark would follow from that. Those who decide see both counts."
            )
        )
    caution = _(
        "A case shows that answers match, or follow one another, more than chance explains. "
        "It does not show why, or who took from whom. The learners should be heard before any decision."
    )
    return {
        "title": _("Shared answers"),
        "people": people,
        "unproven": unproven,
        "strength": strength(max(once_in)),
        "chance": chance(max(once_in), min(once_in)),
        "assumption": _(
            "That assumes that honest learners answer independently, apart from common causes that show in the rest "
            "of the class. It is not the chance that these learners are innocent."
        ),
        "alerts": list(_provisos(data, people, is_copy)),
        "table": None if is_pair or is_copy else _who_matches_whom(data, people, links),
        "pairs": [
            _pair(data, link, people, is_copy=is_copy)
            | ({} if is_pair and not is_copy else {"names": _both(people, link), "odds": odds(rarity(link["score"]))})
            for link in links
        ],
        "notes": notes if unproven else [*notes, caution],
    }


def _joining(links: Sequence[Plain]) -> list[Plain]:
    """Those, strongest first, that join two members who are not yet joined through stronger ones."""
    part_of: dict[int, set[int]] = {}
    kept = []
    for link in links:
        first, second = (part_of.get(link[end], {link[end]}) for end in "ab")
        if first.isdisjoint(second):
            part_of |= dict.fromkeys(first | second, first | second)
            kept.append(link)
    return kept


def _both(people: Sequence[Person], link: Plain) -> str:
    return _("%(a)s and %(b)s") % {"a": people[link["a"]].name, "b": people[link["b"]].name}


def _unproven(likeness: str) -> tuple[str, str] | None:
    reason = {
        "chance": _(
            "Two learners who work alone can be this alike, allowing for every pair in the class. "
            "That does not prove that they worked alone: a few shared answers leave no trace."
        ),
        "outside_cause": _(
            "Their answers are more alike than chance explains, but no more than those of two strangers with the "
            "same notes, tutor, chatbot or habit. That is no evidence that they worked together."
        ),
        "teammates": _("The course's settings allow these two to work together, so their likeness is no evidence."),
        "class_too_small": _("Too few learners have answered to show which answers are common and which are rare."),
        "too_few_answers": _("At least one of the two has too few answers to be judged."),
        "too_few_shared": _("They answered too few of the same questions."),
        "too_few_errors": _("They made so few telling errors that even identical answers could be chance."),
    }.get(likeness)
    headings = {
        "chance": _("Within chance"),
        "outside_cause": _("A common source could explain it"),
        "teammates": _("Allowed teammates"),
    }
    return (headings.get(likeness, _("Cannot tell")), reason) if reason else None


def _provisos(data: Plain, people: Sequence[Person], is_copy: bool) -> Iterator[str]:
    for team in () if is_copy or len(people) == 2 else data["teams"]:
        words = _("Allowed to work together: %(names)s. Their likeness to each other is no evidence.")
        yield words % {"names": ", ".join(people[member].name for member in team)}
    if data["was_format_1"]:
        yield _(
            "An earlier version wrote this evidence. It allowed for fewer innocent causes than the present method "
            "does, and its counts take answers as the same only if they were typed alike."
        )
    if data["was_format_1"] and len(people) > 2:
        yield _(
            "It did not record in which exams each pair's match shows, or who were allowed teammates, and it could "
            "name a member for matching the group as a whole."
        )
    if data["marks_only"]:
        yield _(
            "The data says only who was right on each question. A shared error here means that both were wrong, "
            "perhaps with different answers."
        )


def _who_matches_whom(data: Plain, people: Sequence[Person], joining: Sequence[Plain]) -> Plain:
    def row(link: Plain, counts: Plain, exams: str, chance: str) -> tuple[str, ...]:
        return (
            _both(people, link),
            out_of(counts["same"], counts["shared"]),
            number(counts["same_wrong"]),
            exams,
            chance,
        )

    small = len(people) <= 6
    links = data["links"] if small else joining
    rows = [row(one, one["counts"], _where(data, one, _showing(one)), odds(rarity(one["score"]))) for one in links]
    listed = {(link["a"], link["b"]) for link in links}
    for a, b in combinations([at for at, member in enumerate(data["members"]) if member["key"] and small], 2):
        if (a, b) in listed:
            continue
        if any(a in team and b in team for team in data["teams"]):
            rows.append((_both(people, {"a": a, "b": b}), MISSING, MISSING, MISSING, _("Allowed teammates")))
            continue
        answers = (question["answers"] for exam in data["exams"] for question in exam["questions"])
        both = [(one[a], one[b]) for one in answers if one[a] and one[b]]
        same = [first["wrong"] and second["wrong"] for first, second in both if first["code"] == second["code"]]
        counts = {"shared": len(both), "same": len(same), "same_wrong": sum(same)}
        rows.append(row({"a": a, "b": b}, counts, MISSING, _("Not part of the evidence")))
    note = _("Weigh each member separately: two members need not match one another.")
    if not small:
        note += " " + _("These pairs join the group, and hold each member's strongest match. Others may match too.")
    heads = (_("Same mark"), _("Both wrong")) if data["marks_only"] else (_("Same answer"), _("Same error"))
    head = (_("Pair"), *heads, _("The match shows in"), _("By chance"))
    return {"title": _("Who matches whom"), "note": note, "head": head, "rows": rows}


def _pair(data: Plain, link: Plain, people: Sequence[Person], *, is_copy: bool) -> Plain:
    linked, last_of = link["likeness"] == "linked", link["last_of"]
    errors = _telling(data, link, people) if is_copy else None
    reasons = [*_counts(data, link, people), *(_exams_and_times(data, link) if linked else ())]
    attempts = _("The first attempts of %(first)s are compared here with the last attempts of %(last)s.")
    return {
        "attempts": last_of is not None
        and attempts % {"first": people[link["a"] + link["b"] - last_of].name, "last": people[last_of].name},
        "against": _("What points to working together") if linked else _("What they have in common"),
        "reasons": reasons + ([_("The two share errors, among them those below.")] if errors else []),
        "doubts": [*_doubts_in_counts(data, link["counts"]), *_other_doubts(data, link)],
        "tables": [errors] if errors else [],
    }


def _showing(link: Plain) -> list[Plain]:
    clear, slight = ([part for part in link["exams"] if part["sign"] == sign] for sign in ("clear", "slight"))
    return clear or slight


def _where(data: Plain, link: Plain, parts: Sequence[Plain]) -> str:
    if len(parts) <= 3:
        titles = [Truncator(data["exams"][part["exam"]]["exam"]["title"]).chars(60) for part in parts]
        return str(get_text_list(list(titles), _("and"))) or MISSING
    words = _("all %(total)s exams") if len(parts) == len(link["exams"]) else _("%(count)s of %(total)s exams")
    return counted(words, len(parts), len(link["exams"]))


def _counts(data: Plain, link: Plain, people: Sequence[Person]) -> Iterator[str]:
    if not (counts := link["counts"]):
        return
    words = _("%(a)s and %(b)s gave the same answer to %(same)s of %(shared)s questions, %(wrong)s of them wrong.")
    if not counts["shared"]:
        words = _("%(a)s and %(b)s have no question in common.")
    elif data["marks_only"]:
        words = _(
            "%(a)s and %(b)s had the same mark on %(same)s of %(shared)s questions, and were both wrong on %(wrong)s."
        )
    yield agreement(words, people[link["a"]].name, people[link["b"]].name, counts)
    if link["likeness"] == "linked" and (rare := counts["rare"]):
        words = (
            ngettext(
                "%(count)s of those errors counted and was made by fewer than 1 in 10 classmates.",
                "%(count)s of those errors counted and were each made by fewer than 1 in 10 classmates.",
                rare,
            )
            if counts["set_aside"]
            else ngettext(
                "%(count)s of those errors was made by fewer than 1 in 10 classmates.",
                "%(count)s of those errors were each made by fewer than 1 in 10 classmates.",
                rare,
            )
        )
        yield counted(words, rare)


def _exams_and_times(data: Plain, link: Plain) -> Iterator[str]:
    parts = _showing(link)
    exams = {"exams": _where(data, link, parts)}
    if parts and parts[0]["sign"] == "slight":
        yield _("No single exam shows the match clearly. It adds up in %(exams)s.") % exams
    elif parts:
        sentence = _("The match shows in %(exams)s.") % exams
        counts = [part["counts"] for part in parts if part["counts"] and link["counts"]]
        if counts and len(parts) < len(link["exams"]):
            sums = {name: number(sum(one[name] for one in counts)) for name in ("same", "shared")}
            sentence += " " + _("There they match on %(same)s of %(shared)s questions.") % sums
        yield sentence
    paced = [part for part in link["exams"] if part["kept_pace"]]
    close = [part for part in _timed(link) if not part["kept_pace"] and part["closer_pairs"] <= 0.01]
    for parts, words in (
        (paced, _("In %(exams)s the two kept pace from question to question, typically %(time)s apart.")),
        (close, _("In %(exams)s the two were closer in time than 99 in 100 pairs, typically %(time)s apart.")),
    ):
        if gaps := [part["gap"] for part in parts if part["gap"] is not None]:
            least, most = duration(min(gaps)), duration(max(gaps))
            time = least if least == most else _("%(least)s to %(most)s") % {"least": least, "most": most}
            yield words % {"exams": _where(data, link, parts), "time": time}


def _timed(link: Plain) -> list[Plain]:
    return [part for part in link["exams"] if part["closer_pairs"] is not None]


def _doubts_in_counts(data: Plain, counts: Plain | None) -> Iterator[str]:
    if not counts:
        return
    shared, errors = counts["shared"], counts["same_wrong"]
    if differ := shared - counts["same"]:
        yield counted(_("They differ on %(count)s of the %(total)s questions that both answered."), differ, shared)
    if 0 < errors <= 5:
        yield counted(_("They share an error on only %(count)s of %(total)s questions."), errors, shared)
    if counts["commonest"] and not data["marks_only"]:
        words = (
            _("In %(count)s of their %(total)s shared errors, they gave the class's most common wrong answer.")
            if data["was_format_1"]
            else _("In %(count)s of their %(total)s shared errors, they gave their classmates' commonest wrong answer.")
        )
        yield counted(words, counts["commonest"], errors)
    if counts["set_aside"]:
        words = _(
            "An innocent explanation, such as a habit, fits %(count)s of their %(total)s shared errors. "
            "Those did not count."
        )
        yield counted(words, counts["set_aside"], errors)
    if shared and not errors:
        yield _("They share no wrong answer, and able learners agree on right ones.")


def _other_doubts(data: Plain, link: Plain) -> Iterator[str]:
    if without := [part for part in link["exams"] if part["sign"] == "none"]:
        yield _("There is no sign of it in %(exams)s.") % {"exams": _where(data, link, without)}
    if apart := [part for part in _timed(link) if not part["kept_pace"] and part["closer_pairs"] > 0.1]:
        yield _("In %(exams)s the two were not unusually close in time.") % {"exams": _where(data, link, apart)}
    if link["exams"] and link["seconds_apart"] is None and all(part["gap"] is None for part in link["exams"]):
        yield _("No times are known that would show whether the two worked side by side.")
    if link["company"]:
        words = ngettext(
            "At least %(count)s other learner made many of these errors too, which may have an outside source.",
            "At least %(count)s other learners made many of these errors too, which may have an outside source.",
            link["company"],
        )
        yield counted(words, link["company"])
    if data["judged"] is not None and data["judged"] < 20:
        yield counted(_("With only %(count)s learners, it is hard to know how rare an answer is."), data["judged"])
    if (size := len(data["members"])) >= 5:
        yield counted(_("In a group of %(count)s, a shared tutor or study guide could also explain it."), size)
    yield _(
        "Studying together, or notes that only a few have, can also produce shared errors. "
        "The data cannot rule that out."
    )


def _telling(data: Plain, link: Plain, people: Sequence[Person]) -> Plain | None:
    """The table in a member's copy: the pair's five rarest shared errors."""
    errors = []
    for part in _showing(link) or [part for part in link["exams"] if part["sign"] is None]:
        exam = data["exams"][part["exam"]]
        for question in exam["questions"]:
            given = {end: question["answers"][end] for end in (link["a"], link["b"])}
            if not all(given.values()) or question["key"] in part["set_aside"] or link["likeness"] == "teammates":
                continue
            note = ""
            if retry := part["retries"].get(question["key"]):
                given[link["last_of"]] = retry
                note = _("Last attempt of %(name)s") % {"name": people[link["last_of"]].name}
            a, b = given.values()
            if a["code"] == b["code"] and a["wrong"] and b["wrong"]:
                apart = duration(None if None in (a["time"], b["time"]) else abs(a["time"] - b["time"]))
                gave, total = a["classmates"], question["classmates"]
                cells = (question["title"], exam["exam"]["title"]), (a["text"], note), (out_of(gave, total),), (apart,)
                errors.append(((gave + 1) / (total + 1), cells))
    if not errors:
        return None
    linked, marks_only = link["likeness"] == "linked", data["marks_only"]
    if marks_only:
        why = _("Both were wrong on these, which the fewest classmates got wrong.")
    elif linked:
        why = _(
            "Anyone can reach a right answer. The same rare wrong answer, again and again, is hard to explain by "
            "chance."
        )
    else:
        why = _("Learners who work alone share some errors too.")
    who = (
        _("Classmates are all learners but these two.")
        if len(people) == 2
        else _("Classmates are the learners outside this group.")
    )
    others = _("Classmates who were wrong") if marks_only else _("Classmates who gave it")
    columns = 4 if any(part["gap"] is not None for part in link["exams"]) else 3
    return {
        "title": _("The most telling shared errors") if linked else _("Their rarest shared errors"),
        "note": f"{why} {who}",
        "head": (_("Question"), _("Their wrong answer"), others, _("Time apart"))[:columns],
        "rows": [cells[:columns] for _rarity, cells in sorted(errors, key=lambda error: error[0])[:5]],
    }
