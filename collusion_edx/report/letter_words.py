"""What a learner is told: the standard letters, what is added to them, and where their review stands."""

from datetime import date

from collusion_edx.review import OUTCOMES, Appeal, Happening, HistoryLine, MemberState, Phase, Standing

from .formats import _, filled
from .review_words import due_day


def invitation(course_title: str) -> str:
    return _(
        "Hello,\n\n"
        "In reviewing the exams of %(course)s, we have some questions about your answers. Nothing has been decided, "
        "and there may well be an ordinary explanation. We would like to hear from you first.\n\n"
        "Please read what we saw, and tell us in your own words how you prepared for these exams and how you "
        "worked on them.\n\n"
        "The course staff",
        course=course_title,
    )


def outcome(course_title: str, standing: Standing) -> str:
    words = _(
        "Hello,\n\nWe have finished the review of your exam answers in %(course)s. %(outcome)s\n\nThe course staff"
    )
    return filled(words, course=course_title, outcome=" ".join(_outcome(standing)))


def is_outcome(letter: str, course_title: str) -> bool:
    """Whether it is the standard letter of any outcome."""
    standings = (Standing(state, appeal=appeal) for state in OUTCOMES for appeal in (None, *Appeal))
    return any(letter == outcome(course_title, one) for one in standings)


def _outcome(standing: Standing) -> tuple[str, str]:
    """A heading, and what it means."""
    if standing.appeal is Appeal.OVERTURNED:
        return _("Your appeal succeeded."), _("The earlier outcome is overturned, and you are cleared.")
    if standing.appeal is Appeal.UPHELD:
        return _("Your appeal did not succeed."), _("The earlier outcome stands. You cannot appeal it again here.")
    return {
        MemberState.CLEARED: (
            _("You are cleared."),
            _("This review holds nothing against you, and you need not do anything."),
        ),
        MemberState.WARNED: (_("You have been given a warning."), _("Please keep to the course's rules on exams.")),
        MemberState.UPHELD: (
            _("It was decided that you broke the rules."),
            _("The people who decided weighed the evidence and any statement that you made."),
        ),
    }.get(standing.state, ("", ""))


def with_reasons(letter: str, reasons: str, *, is_standard: bool) -> str:
    """They go above the signature, where it is known which paragraph that is."""
    body, _gap, signature = letter.rpartition("\n\n") if is_standard else (letter, "", "")
    return "\n\n".join(filter(None, (body, reasons and _("The reasons:") + "\n" + reasons, signature)))


def ending(letter: HistoryLine, address: str, contact: str, policy_url: str) -> str:
    """What follows a letter. Without the `address` of their page, it is for paper alone."""
    if letter.happening is Happening.INVITED:
        words = (
            _("Please reply by %(due)s on this page, which only you can open:")
            if address
            else _("Please reply by %(due)s. You can give your statement to the course staff in person or on paper.")
        )
        parts = [filled(words, due=due_day(date.fromisoformat(letter.detail)))]
    else:
        parts = [_("Sanction: %(sanction)s", sanction=letter.detail)] if letter.detail else []
        if letter.appeal_until:
            words = (
                _("If you think that this outcome is wrong, you can appeal until %(day)s on your page:")
                if address
                else _(
                    "If you think that this outcome is wrong, you can appeal until %(day)s. "
                    "Give your appeal to the course staff on paper."
                )
            )
            parts.append(filled(words, day=due_day(letter.appeal_until)))
        elif address:
            parts.append(_("This letter is also on your page, which only you can open:"))
    if address:
        parts[-1] += f"\n{address}"
    if contact:
        parts.append(_("If you have questions, contact: %(contact)s", contact=contact))
    if policy_url:
        parts.append(_("The rules, and your rights: %(address)s", address=policy_url))
    return "\n\n".join(parts)


def standing(phase: Phase, told: Standing | None) -> tuple[str, str]:
    """A heading and a sentence. `told` is the outcome, once the learner has had its letter."""
    if phase is Phase.TOLD and told:
        return _outcome(told)
    undecided = _("Nothing has been decided.")
    return {
        Phase.TO_REVIEW: (
            undecided,
            _("The course staff are looking at the matter again. You need not do anything now."),
        ),
        Phase.INVITED: (undecided, _("The course staff would like to hear from you first.")),
        Phase.REPLIED: (undecided, _("The course staff have your statement. They will weigh it with the evidence.")),
        Phase.REFERRED: (
            _("The matter has gone to a committee."),
            _("The committee has not decided yet. It gets the evidence and every statement that you make."),
        ),
        Phase.DECIDED: (
            _("A decision has been made."),
            _("It will show here when the course staff send you their letter."),
        ),
        Phase.APPEALED: (
            _("Your appeal is waiting for a decision."),
            _("Someone who did not give the outcome should decide it. If that is not possible, staff must record why."),
        ),
    }[phase]
