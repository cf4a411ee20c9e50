"""What is said of one pair. Every count can be checked against the texts that are shown."""

from collusion_edx.analysis.detectors.shared_text.evidence import SharedText, TextLink, TextOverlap
from collusion_edx.report.formats import _, ngettext
from collusion_edx.report.kinds.presenter import SMALL_CLASS, Doubt

LEARNT_BY_HEART = 70  # Words.


def result(overlap: TextOverlap) -> str:
    return {
        TextOverlap.CASE: _("They share enough text for a case."),
        TextOverlap.SLIGHT: _("They share more text than is usual, but it is too weak for a case."),
        TextOverlap.USUAL: _("The text that they share, if any, is no sign of one source."),
        TextOverlap.TEAM: _("They are allowed to work together, so any text that they share is no evidence."),
    }[overlap]


def reasons(finding: SharedText, link: TextLink) -> list[str]:
    shared = [answer for answer in link.answers if answer.words]
    if not shared:
        return []
    words, passages = sum(answer.words for answer in shared), sum(answer.passages for answer in shared)
    sentences = [
        ngettext(
            "%(words)s words are the same, in %(count)s passage that few or no other learners have.",
            "%(words)s words are the same, in %(count)s passages that few or no other learners have.",
            passages,
            words=words,
        )
    ]
    if passages > 1:
        sentences.append(_("The longest passage has %(words)s of them.", words=max(one.longest for one in shared)))
    if link.questions > 1:
        sentences.append(
            _(
                "The passages are in %(count)s of the %(total)s written questions that both answered.",
                count=len(shared),
                total=link.questions,
            )
        )
    if link.words > words:
        sentences.append(_("With some phrases in their other answers, it is %(words)s words.", words=link.words))
    if closest := max(finding.closest, default=0):
        sentences.append(
            _(
                "For comparison, the closest other pair among %(writers)s learners shares %(words)s words. "
                "Pairs who are in a case or a team are not counted.",
                writers=finding.writers,
                words=closest,
            )
        )
    return sentences


def doubts(finding: SharedText, link: TextLink) -> list[Doubt]:
    questions = [finding.questions[answer.question] for answer in link.answers]
    outside = _(
        "Both may have used the same book, notes, website or chatbot, each without knowing of the other. "
        "The scan sees only what the class handed in."
    )
    found = [
        Doubt("outside_source", outside),
        Doubt("direction_unknown", _("A text can be copied without its writer's knowledge, as in peer assessment.")),
    ]
    if len(link.answers) > 1 and all(answer.words <= LEARNT_BY_HEART for answer in link.answers):
        found.append(Doubt("short_answers", _("Short answers can be learnt by heart from a textbook or from slides.")))
    if others := max((answer.others for answer in link.answers), default=0):
        words = ngettext(
            "%(count)s other learner also shares some wording with both texts, which suggests a common source.",
            "%(count)s other learners also share some wording with both texts, which suggests a common source.",
            others,
        )
        found.append(Doubt("others_share", words, others, finding.writers))
    if (writers := min((one.writers for one in questions), default=SMALL_CLASS)) < SMALL_CLASS:
        words = _("Only %(count)s learners answered, so a handout could have been used by just these.", count=writers)
        found.append(Doubt("small_class", words, writers))
    if not all(one.prompt_known for one in questions):
        words = _("The scan may not have seen the whole question. Check that the passages do not come from it.")
        found.append(Doubt("prompt_unknown", words))
    return found
