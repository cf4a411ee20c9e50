"""The time line of one direction of a pair, and how the follower did with and without a lead."""

from collections.abc import Iterator, Sequence

from collusion_edx.analysis.detectors.passed_on.evidence import Exchange, Handover, LearntBy
from collusion_edx.analysis.inputs import Exam
from collusion_edx.report.figures import Figure, HtmlTable, Plot, Scale, badge, tag
from collusion_edx.report.formats import Person, _, cut_apart, duration, moment, number, out_of, percent

MOST_EXAMS = 6
EXAM_HEIGHT, LINES_APART = 84, 30
BAR_HEIGHT, BARS_HEIGHT = 18, 76
SHOWN = (LearntBy.SHOW_ANSWER, LearntBy.PRESSED)


def time_line(handover: Handover, exams: Sequence[Exam], source: Person, follower: Person) -> Figure | None:
    followed = [one for one in handover.exchanges if one.followed and one.lesson]
    if not followed:
        return None
    drawn = sorted(place.exam for place in sorted(handover.places, key=lambda place: -place.followed)[:MOST_EXAMS])
    plot = Plot(height=EXAM_HEIGHT * len(drawn), left=34, right=8)
    titles = cut_apart([exam.title for exam in exams], 44)
    strokes: list[str] = []
    for row, exam in enumerate(drawn):
        own = [one for one in handover.exchanges if one.exam == exam]
        scale, top = plot.x_scale(*_span(own)), row * EXAM_HEIGHT
        strokes += [
            tag("text", titles[exam], x=0, y=top + 14, class_="cx-label"),
            tag("text", duration(scale.high - scale.low), x=plot.width, y=top + 14, text_anchor="end"),
        ]
        for y, person in ((top + 34, source), (top + 34 + LINES_APART, follower)):
            strokes += [
                tag("line", x1=scale.start, x2=scale.end, y1=y, y2=y, class_="cx-gridline"),
                badge(10, y, person.letter, 9),
            ]
        strokes += _strokes(own, scale, top + 34)

    title = _("When they answered")
    caption = _(
        "Each grey line starts when %(source)s was marked right or pressed Show Answer. It ends when %(follower)s "
        "first answered the same question. The time that each row covers is written at its right. "
        "Answers from much earlier or later are not drawn.",
        source=source.name,
        follower=follower.name,
    )
    if len(drawn) < len(handover.places):
        caption += " " + _("The table has all the exams.")
    head = [_("Exam"), _("Began"), _("Answered soon after"), _("Rank in the class (1 is the closest behind)")]
    rows = [
        [
            exams[place.exam].title,
            moment(min(one.lesson.time for one in followed if one.exam == place.exam and one.lesson)),
            out_of(place.followed, place.questions),
            out_of(place.place, place.learners),
        ]
        for place in handover.places
    ]
    legend = [
        ("cx-series-1", _("Pressed Show Answer")),
        ("cx-series-2 cx-round", _("Right")),
        ("cx-ink cx-cross", _("Wrong")),
    ]
    return Figure(title, caption, plot.svg(title, *strokes), HtmlTable(head, rows), legend)


def _span(exchanges: Sequence[Exchange]) -> tuple[float, float]:
    """The time of the questions with a lead, and of the other answers, unless those would squeeze them out of sight."""
    led = [t for one in exchanges if one.followed and one.lesson for t in (one.lesson.time, one.reply.time) if t]
    start, end = min(led), max(led)
    near = [t for one in exchanges if (t := one.reply.time) and 2 * start - end <= t <= 2 * end - start]
    return min(start, *near), max(end, *near)


def _strokes(exchanges: Sequence[Exchange], scale: Scale, upper: float) -> Iterator[str]:
    lower = upper + LINES_APART
    for one in exchanges:
        if one.reply.time is None or not scale.low <= one.reply.time <= scale.high:
            continue
        x = scale(one.reply.time)
        if one.followed and one.lesson:
            start = scale(one.lesson.time)
            yield tag("line", x1=start, x2=x, y1=upper, y2=lower, class_="cx-axis")
            if one.lesson.way in SHOWN:
                yield tag("rect", x=start - 3.5, y=upper - 3.5, width=7, height=7, class_="cx-series-1 cx-fill")
            else:
                yield tag("circle", cx=start, cy=upper, r=3.5, class_="cx-series-2 cx-fill")
        if one.reply.right:
            yield tag("circle", cx=x, cy=lower, r=3.5, class_="cx-series-2 cx-fill")
        else:
            yield tag("path", d=f"M{x - 4:.1f} {lower - 4}l8 8m0 -8l-8 8", class_="cx-ink cx-line")


def with_and_without(handover: Handover, source: Person, follower: Person) -> Figure | None:
    groups = [
        (label, showing)
        for label, showing in (
            (_("Answered soon after %(source)s", source=source.name), handover.with_lead),
            (_("Answered at other times"), handover.without_lead),
        )
        if showing and showing.questions
    ]
    if not groups:
        return None
    plot = Plot(height=BARS_HEIGHT * len(groups), left=0, right=84)
    scale = plot.x_scale(0, 1)
    strokes = []
    for row, (label, showing) in enumerate(groups):
        strokes.append(tag("text", label, x=0, y=row * BARS_HEIGHT + 14, class_="cx-label"))
        own = out_of(showing.right, showing.questions)
        usual = showing.class_right / showing.questions
        for bar, (share, words) in enumerate(((showing.right / showing.questions, own), (usual, percent(usual)))):
            y = row * BARS_HEIGHT + 22 + bar * (BAR_HEIGHT + 3)
            strokes += [
                tag("rect", x=0, y=y, width=scale(1), height=BAR_HEIGHT, class_="cx-track"),
                tag("rect", x=0, y=y, width=scale(share), height=BAR_HEIGHT, class_=f"cx-series-{2 + bar} cx-fill"),
                tag("text", words, x=scale(1) + 8, y=y + 14),
            ]
    title = _("Right answers at the first attempt")
    caption = _(
        "“Soon after” means that %(follower)s answered at most %(window)s after %(source)s had been marked right or "
        "had pressed Show Answer. Questions that only just miss that limit are left out.",
        source=source.name,
        follower=follower.name,
        window=duration(handover.window),
    )
    rows = [[label, number(one.questions), number(one.right), number(one.class_right, 1)] for label, one in groups]
    table = HtmlTable([_("Questions"), _("Answered"), _("Right at the first attempt"), _("An average classmate")], rows)
    legend = [("cx-series-2", follower.name), ("cx-series-3", _("The class, on the same questions"))]
    return Figure(title, caption, plot.svg(title, *strokes), table, legend)
