"""Written answers, from any source: what an open response holds, and rich text as plain text."""

import re
from html.parser import HTMLParser
from typing import Any

from msgspec import Struct

from collusion_edx.analysis.inputs import NO_MARK, NO_VARIANT, UnreadWork
from collusion_edx.records.facts import MAX_ANSWER, MAX_TITLE, Answered, Fact, Source, Unread, Widget
from collusion_edx.records.keys import item_key

OPEN_RESPONSE = "openassessment"  # The type of its block.

_BLOCKS = "p|div|h[1-6]|ul|ol|li|pre|blockquote|table|tr"
# Nothing says whether an answer is rich text. The editor always wraps it in blocks, and typed text has "a < b".
_RICH_TEXT = re.compile(rf"<({_BLOCKS})[ >].*</(?:{_BLOCKS})>", re.DOTALL | re.IGNORECASE)
_BREAKING = re.compile(f"{_BLOCKS}|br|hr")


class _AnswerToPrompt(Struct):
    text: str | None = None


class Response(Struct):
    """An open response's answer. Before a question could have several prompts, it had one `text`."""

    parts: list[_AnswerToPrompt] = []
    text: str | None = None
    file_keys: Any = None
    file_key: Any = None


def response_facts(
    problem: str, response: Response, source: Source, title: str = "", page: str = ""
) -> tuple[Fact, ...]:
    """An answer for each prompt, and a note of any uploaded files."""
    texts = [part.text for part in response.parts] or [response.text]
    titles = [f"{title} ({n})" if title and len(texts) > 1 else title for n in range(1, len(texts) + 1)]
    answers = (
        Answered(
            item=item_key(problem, str(number)),
            answer=as_plain_text(text or "") or None,
            correct=NO_MARK,
            variant=NO_VARIANT,
            source=source,
            title=name[:MAX_TITLE],
            page=page,
            widget=Widget.WRITTEN,
        )
        for number, (text, name) in enumerate(zip(texts, titles, strict=True), 1)
    )
    return (*answers, Unread(problem, UnreadWork.FILES)) if response.file_keys or response.file_key else tuple(answers)


def as_plain_text(answer: str) -> str:
    """Its first MAX_ANSWER characters, without any markup of a rich-text editor."""
    answer = answer.strip().replace("\r\n", "\n")
    return (without_markup(answer) if _RICH_TEXT.fullmatch(answer) else answer)[:MAX_ANSWER].rstrip()


def without_markup(html: str) -> str:
    """A line for each paragraph. A quotation that was set off as a block gets quotation marks."""
    parser = _TextParser()
    parser.feed(html.replace("<![", "&lt;!["))  # The parser raises on some of these.
    parser.close()
    lines = (line.rstrip() for line in "".join(parser.pieces).replace("\xa0", " ").split("\n"))
    return "\n".join(filter(None, lines))


class _TextParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._quoted_from: int | None = None

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.pieces.append("\n" if _BREAKING.fullmatch(tag) else "")
        if tag == "blockquote":
            self._quoted_from = len(self.pieces)

    def handle_endtag(self, tag: str) -> None:
        if tag == "blockquote" and self._quoted_from is not None:
            lines = map(str.strip, "".join(self.pieces[self._quoted_from :]).split("\n"))
            self.pieces[self._quoted_from :] = [f"“{line}”\n" for line in lines if line]
            self._quoted_from = None
        self.pieces.append("\n" if _BREAKING.fullmatch(tag) else " " if tag in ("td", "th") else "")

    def handle_data(self, data: str) -> None:
        if not self.cdata_elem:  # A script or a style.
            self.pieces.append(data)
