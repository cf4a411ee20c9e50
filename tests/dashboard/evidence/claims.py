"""Reads a page as a lecturer would, and checks each statement against the raw answers. An unknown sentence fails."""

import re
from datetime import UTC, datetime
from itertools import combinations

from .raw import DAY

DASH = "\N{EN DASH}"


def words(element):
    return " ".join(element.get_text(" ").split())


def own_words(element):
    return "".join(element.find_all(string=True, recursive=False)).strip()


def table(element):
    head = [words(cell) for cell in element.select("thead th")]
    return [dict(zip(head, row.select("th, td"), strict=True)) for row in element.select("tbody tr")]


def texts(element):
    return [{head: words(cell) for head, cell in row.items()} for row in table(element)]


def clock(raw, one):
    return datetime.fromtimestamp(one.time, UTC).strftime({1: "%H:%M:%S", 60: "%H:%M", DAY: "%-d %b %Y"}[raw.clock])


class PairClaims:
    """`letters` are the page's for its members, who are not counted as classmates."""

    def __init__(self, raw, letters, a, b, *parts):
        self.raw, self.letters, self.a, self.b, self.parts = raw, letters, a, b, parts
        note = re.search(
            r"first attempts of (\S+) are compared here with the last attempts of (\S+)\.", words(parts[0])
        )
        assert not note or {*note.groups()} == {a, b}
        self.last_of = note and note[2]
        self.pair = a, b, self.last_of
        self.errors = raw.errors(*self.pair)
        self.signs, self.uncounted = {}, 0

    def select(self, selector):
        return [found for part in self.parts for found in part.select(selector)]

    def check(self):
        assert not self.raw.allowed(self.a, self.b)
        self.check_exams()
        said = [words(item) for item in self.select(".cx-sides li")]
        for sentence in said:
            self.check_sentence(sentence)
        shared, same, _ = self.raw.counts(*self.pair)
        assert any("They differ on" in sentence for sentence in said) == (same < shared)
        assert any("no sign of a match" in sentence for sentence in said) == ("No sign" in self.signs.values())
        together = any("in step" in sentence for sentence in said)
        assert any("working together" in words(title) for title in self.select(".cx-sides h3")) == together
        assert any("Studying together, or" in sentence for sentence in said) != together
        self.check_telling()
        return self

    def check_exams(self):
        (shown,) = self.select(".cx-by-exam table")
        rows = texts(shown)
        assert [row["Exam"] for row in rows] == sorted(self.raw.exams(self.a, self.b), key=lambda e: int(e[5:]))
        planted = self.raw.shared_exams.get(frozenset((self.a, self.b)))
        for row in rows:
            exam = row["Exam"]
            shared, same, wrong = self.raw.counts(*self.pair, exams=[exam])
            lags = self.raw.lags(self.a, self.b, exam)
            earlier = {self.a: sum(lag > 0 for lag in lags), self.b: sum(lag < 0 for lag in lags)}
            assert (row["Same answer"], row["Same wrong answer"]) == (f"{same} of {shared}", str(wrong))
            assert row.get("Typical time apart", DASH) == self.raw.apart(self.raw.gap(self.a, self.b, exam))
            said = {
                name: int(count) for name, count in re.findall(r"(\S+) (\d+) time", row.get("Who answered first", ""))
            }
            assert said == {name: count for name, count in earlier.items() if count}
            self.signs[exam] = row.get("Sign of a match")
            uncounted = int(row.get("Of those, not counted", DASH).replace(DASH, "0"))
            self.uncounted += uncounted
            if planted and exam in planted and wrong >= 3 and not uncounted:
                assert self.signs[exam] != "No sign"
            if self.signs[exam] == "Clear":
                assert same > shared / 2

    def marked(self, sign):
        return [exam for exam, own in self.signs.items() if own == sign]

    def named(self, exams, among):
        """The exams that a phrase stands for. One that only counts them must count all of `among`."""
        if counted := re.fullmatch(r"(?:all|(\d+) of) (\d+) exams", exams):
            assert (int(counted[1] or counted[2]), int(counted[2])) == (len(among), len(self.signs))
            return among
        assert re.findall(r"Exam \d+", exams) == among
        return among

    def check_sentence(self, sentence):
        shared, same, wrong = self.raw.counts(*self.pair)
        common = sum(self.raw.is_commonest_error(one, self.letters) for one in self.errors)
        exact = (
            f"{self.a} and {self.b} gave the same answer to {same} of the {shared} questions that both answered.",
            f"They differ on {shared - same} of the {shared} questions that both answered.",
            f"They made the same mistake on only {wrong} of {shared} questions.",
            f"In {common} of the {wrong} mistakes that they share, "
            "they gave the wrong answer that is most common among their classmates.",
            f"When {len(self.letters)} learners answer alike, a shared tutor or study guide could explain it.",
            "Studying together, or using the same notes, tutor or chatbot, can also lead to the same mistakes. "
            "The records cannot rule that out.",
            "The records do not show who took from whom. A learner's screen can be seen without their knowing.",
            self.raw.clock == DAY
            and "The records have no times of day, so they cannot show whether anyone worked side by side.",
        )
        checks = {
            rf"They gave the same wrong answer to {wrong} questions?\.(?: If .* be (.+)\.)?": self.check_expected,
            r"In the exams that show .* they share (\d+) rare mistakes?\. Fewer than 1 in 10.*": self.check_rare,
            r"The match is clear in ([^.]+)\.(?: There they match on (\d+) of (\d+) questions\.)?": self.check_shows,
            r"No single exam shows the match clearly, but weak signs add up in (.+)\.": self.check_slight,
            r"There is no sign of a match in (.+)\.": lambda exams: self.named(exams, self.marked("No sign")),
            r"In (.+) they moved .* step, and typically answered ([^.]+) apart\.(.*) Studying .*": self.check_step,
            r"In (.+) the answers were typically ([^.]+) apart, which is closer .*": self.check_close,
            r"In (.+) the answers were not unusually close in time\.": self.check_apart,
            rf"An innocent .* explain (\d+) of the {wrong} mistakes .* did not count those\.": self.check_uncounted,
            rf"In (\d+) of the {wrong} mistakes that they share, they gave the class's most .*": self.check_whole_class,
            r"At least (\d+) other learners? made many of these mistakes too, .*": self.check_company,
        }
        for pattern, check in checks.items():
            if found := re.fullmatch(pattern, sentence):
                check(*found.groups())
                return
        assert sentence in exact, (sentence, exact)

    def counting(self):
        """The exams that may be held against the pair."""
        return self.marked("Clear") or self.marked("Weak") or self.marked(None)

    def check_expected(self, expected):
        """It is a model's figure. A plain count from the classmates' answers must come near it."""
        if expected:
            said = 0.5 if expected == "less than 1" else int(expected.removeprefix("about "))
            counted = self.raw.expected_errors(*self.pair)
            assert abs(said - counted) <= max(counted / 2, 1.5) + 0.5  # The page rounds it to a whole number.

    def check_rare(self, count):
        exams = self.counting()
        rarities = [self.raw.rarity(one, self.letters) for one in self.errors if one.exam in exams]
        rare = sum(10 * gave < total for gave, total in rarities)
        assert rare - self.uncounted <= int(count) <= rare

    def check_whole_class(self, count):
        assert 0 < int(count) <= sum(self.raw.is_commonest_error(one, ()) for one in self.errors)

    def check_shows(self, exams, same, shared):
        exams = self.named(exams, self.marked("Clear"))
        assert not same or (int(shared), int(same)) == self.raw.counts(*self.pair, exams=exams)[:2]

    def check_slight(self, exams):
        assert self.named(exams, self.marked("Weak"))
        assert not self.marked("Clear")

    def closest(self, phrase, end=1):
        """The exams that a phrase names or, where it only counts them, as many of the closest or the furthest."""
        order = sorted(self.signs, key=lambda exam: self.raw.gap(self.a, self.b, exam))[::end]
        return re.findall(r"Exam \d+", phrase) or order[: int(re.search(r"\d+", phrase)[0])]

    def check_step(self, exams, time, moves):
        self.check_close(exams, time)
        if moves:
            together, total, expected, _total = map(int, re.findall(r"\d+", moves))
            assert expected < together <= total < self.raw.counts(*self.pair, exams=self.counting())[0]

    def check_close(self, exams, time):
        """A phrase that only counts exams does not say which, so the times must be those of some that count."""
        named = re.findall(r"Exam \d+", exams)
        assert set(named) <= set(self.counting())
        gaps = sorted(self.raw.gap(self.a, self.b, exam) for exam in named or self.counting())
        if named or int(re.search(r"\d+", exams)[0]) == len(gaps):
            assert time == " to ".join(dict.fromkeys(map(self.raw.apart, (gaps[0], gaps[-1]))))
        assert set(time.split(" to ")) <= set(map(self.raw.apart, gaps))
        assert all(self.raw.closer(self.a, self.b, exam) < 0.2 for exam in self.closest(exams))

    def check_apart(self, exams):
        assert all(self.raw.closer(self.a, self.b, exam) > 0.03 for exam in self.closest(exams, -1))

    def check_uncounted(self, count):
        assert int(count) == self.uncounted

    def check_company(self, count):
        errors = {(one.question, one.value) for one in self.errors}
        others = [own.values() for name, own in self.raw.first.items() if name not in (self.a, self.b)]
        assert int(count) <= sum(sum((one.question, one.value) in errors for one in own) >= 3 for own in others)

    def check_telling(self):
        errors = {one.question: one for one in self.errors if one.exam in self.counting()}
        rows = [row for shown in self.select(".cx-rarest") for row in table(shown)]
        assert min(5, len(errors) - self.uncounted) <= len(rows) <= 5
        shares = [check_error(self.raw, self.pair, self.letters, errors[own_words(r["Question"])], r) for r in rows]
        if not self.uncounted:
            every = sorted(
                (g + 1) / (t + 1) for g, t in (self.raw.rarity(one, self.letters) for one in errors.values())
            )
            assert shares == every[:5]


def check_error(raw, pair, members, one, row):
    """A row of the most telling errors. Returns its rarity."""
    gave, total = raw.rarity(one, members)
    ours, theirs = next(both for both in raw.both(*pair) if both[0].question == one.question)
    retried = pair[2] and raw.first[pair[2]][one.question] != raw.last[pair[2]][one.question]
    assert words(row["Question"].small) == one.exam
    assert own_words(row["Wrong answer"]).removesuffix(".0") == one.value
    assert ("last attempt" in words(row["Wrong answer"]).lower()) == bool(retried)
    assert words(row["Classmates who gave it"]) == f"{gave} of {total}"
    assert (words(row["Time apart"]) if "Time apart" in row else DASH) == raw.apart(abs(ours.time - theirs.time))
    return (gave + 1) / (total + 1)


def letters_of(page):
    return {own_words(item.select("span")[1]): item.span.text for item in page.select(".cx-match .cx-people li")}


def check_case(raw, page):
    """A case's page or file. Returns the pairs that it shows in full."""
    letters = letters_of(page)
    if len(letters) == 2:
        pairs = [PairClaims(raw, letters, *letters, *page.select(".cx-match")).check()]
    else:
        filed = page.select(".cx-filed-pair")  # A file has a group's sentences in its summary.
        pairs = [
            PairClaims(
                raw, letters, *map(own_words, block.select("summary strong")), *filed[at : at + 1], block
            ).check()
            for at, block in enumerate(page.select(".cx-couple"))
        ]
        check_pair_table(raw, page, letters, pairs)
    check_among_all(raw, page, letters, pairs)
    check_timelines(raw, page, letters)
    check_answers(raw, page, letters, pairs)
    return pairs


def check_pair_table(raw, page, letters, pairs):
    listed = {}
    for row in texts(page.select_one(".cx-who table")):
        a, b = re.findall(r"learner_\d+", row["Pair"])
        last_of = next(iter(re.findall(r"(\S+) \(last attempts\)", row["Pair"])), None)
        listed[a, b] = row
        assert (row["By chance"] == "Allowed teammates") == raw.allowed(a, b)
        shared, same, wrong = raw.counts(a, b, last_of)
        expected = (DASH, DASH) if raw.allowed(a, b) else (f"{same} of {shared}", str(wrong))
        assert (row["Same answer"], row["Same wrong answer"]) == expected
    for pair in pairs:
        pair.named(listed[pair.a, pair.b]["Exams that show it"], pair.marked("Clear") or pair.marked("Weak"))
    if len(letters) <= 6:
        assert set(listed) == set(combinations(letters, 2))
    teams = [set(team) & set(letters) for team in raw.teams]
    said = re.findall(r"Allowed to work together: ([^.]+)\.", words(page))
    assert [set(names.split(", ")) for names in said] == [team for team in teams if len(team) > 1]


def check_among_all(raw, page, letters, pairs):
    """Findings that were stored without the class's pairs have no such figure."""
    if not (card := page.select_one(".cx-among")):
        assert not any("expected number" in words(part) for pair in pairs for part in pair.parts)
        return
    *own, highest = texts(card.table)
    assert [(row["Pair"], int(row["Same wrong answers"])) for row in own] == [
        (f"{pair.a} and {pair.b}", len(pair.errors)) for pair in pairs[:15]
    ]
    assert len(card.select("circle.cx-dot")) == len(own)
    others = list(combinations(raw.first.keys() - letters.keys(), 2))
    sampled, count = re.search(r"stand for (a sample of )?([\d,]+) other pairs", words(card)).groups()
    assert int(count.replace(",", "")) < len(others) if sampled else int(count.replace(",", "")) == len(others)
    errors = {
        name: {(q, one.value) for q, one in given.items() if not one.correct} for name, given in raw.first.items()
    }
    assert int(highest["Same wrong answers"]) in {len(errors[a] & errors[b]) for a, b in others}


def check_timelines(raw, page, letters):
    name_of = {letter: name for name, letter in letters.items()}
    figures = page.select(".cx-sittings .cx-figure")
    if raw.clock == DAY:
        assert not figures
        return
    assert list(dict.fromkeys(own_words(figure.h3) for figure in figures)) == sorted(
        set(raw.exam_of.values()), key=lambda e: int(e[5:])
    )
    for figure in figures:
        marks = re.findall(r"M([\d.]+) (\d+)v10", figure.select_one("path.cx-series-1")["d"])
        drawn = []
        for badge in figure.select(".cx-badge"):
            own = raw.first[name_of[badge.text]].values()
            times = sorted({one.time for one in own if one.exam == own_words(figure.h3)})
            places = sorted(float(x) for x, y in marks if int(y) + 5 == int(badge.circle["cy"]))
            assert len(places) == len(times)
            assert places[-1] - places[0] > 40  # Zoomed to the sitting.
            drawn += zip(times, places, strict=True)
        in_time = [place for _time, place in sorted(drawn)]
        assert in_time == sorted(in_time)
        assert 0 < in_time[0] < in_time[-1] < 520
    for row in texts(page.select_one(".cx-sittings + details table")):
        own = sorted(
            (one for one in raw.first[row["Learner"]].values() if one.exam == row["Exam"]), key=lambda o: o.time
        )
        assert row["Answers"] == str(len(own))
        assert clock(raw, own[0]) in row["From"]
        assert clock(raw, own[-1]) in row["Until"]


def check_answers(raw, page, letters, pairs):
    name_of = {letter: name for name, letter in letters.items()}
    shown, marked = set(), set()
    for block in page.select("details:has(.cx-given)"):
        exam = words(block.summary.strong)
        if len(letters) == 2:
            errors = len(raw.errors(*pairs[0].pair, exams=[exam]))
            assert re.search(r"(\d+) shared mistake", words(block.summary))[1] == str(errors)
        for row in block.select("tbody tr"):
            question = words(row.th)
            assert raw.exam_of[question] == exam
            for column, cell in enumerate(row.select("td")):
                for answer in cell.select(".cx-answer"):
                    notes = [words(note) for note in answer.select("small")]
                    last = "Last attempt" in notes
                    givers = [list(letters)[column]] if len(letters) <= 4 else map(name_of.get, notes[last].split(", "))
                    for name in givers:
                        one = check_answer(raw, letters, name, question, answer, notes)
                        shown.add(one)
                        if {"cx-error-answer", "cx-aside-answer"} & {*answer["class"]}:
                            marked.add(one)
    assert len(letters) > 2 or len(page.select(".cx-aside-answer")) == 2 * pairs[0].uncounted
    assert shown >= {one for name in letters for one in raw.first[name].values()}
    shared = {
        one
        for pair in pairs
        for both in raw.both(*pair.pair)
        for one in both
        if both[0].value == both[1].value and not one.correct
        if len(letters) == 2 or pair.signs[one.exam] != "No sign"
    }
    assert marked == shared if len(letters) == 2 else marked >= shared
    for one in marked:
        others = [
            own[name].get(one.question) for name in letters if name != one.learner for own in (raw.first, raw.last)
        ]
        assert not one.correct
        assert any(
            other and other.value == one.value and not raw.allowed(one.learner, other.learner) for other in others
        )


def check_answer(raw, letters, name, question, answer, notes):
    one = (raw.last if "Last attempt" in notes else raw.first)[name].get(question)
    if one is None:
        assert own_words(answer) == ("Left blank" if (name, question) in raw.blank else DASH)
        return None
    assert own_words(answer).removesuffix(".0") == one.value
    assert answer.b["aria-label"] == ("Right answer" if one.correct else "Wrong answer")
    assert len(letters) > 4 or any(note.endswith((clock(raw, one), f"{clock(raw, one)} UTC")) for note in notes)
    if "cx-error-answer" in answer["class"]:
        assert notes[-1] == "{} of {} classmates gave it too".format(*raw.rarity(one, letters))
    return one
