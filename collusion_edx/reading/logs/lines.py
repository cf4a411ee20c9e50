"""Log lines to events: who, when, in which course, and a payload that is not yet decoded.

A line may have a prefix or a collector's wrapper, be split in several, or hold no event.
"""

from __future__ import annotations

import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import repeat
from operator import length_hint, sub
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Raw, Struct
from msgspec.json import Decoder

from collusion_edx.analysis.arrays import Floats
from collusion_edx.records.facts import MAX_ID, MAX_LINE, Fact, Skip, SkipError
from collusion_edx.records.keys import name_key, user_id

T = TypeVar("T")

# A record before its learner and time are checked, which a log does in bulk. Plain tuples, for speed.
Who = tuple[str, int | str | None, str]  # The course, and the user id and username as given.
RawRecord = tuple[Who, str, tuple[Fact, ...]]

NOT_DECODED = (msgspec.DecodeError, UnicodeError, RecursionError)

_TEXT, _OBJECT = Decoder(str), Decoder(dict[str, Any])
_EPOCH = datetime.fromtimestamp(0, UTC)
_EARLIEST, _LATEST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (2000, 2200))


class _Module(Struct, gc=False):
    display_name: str | None = None
    usage_key: str | None = None


class _Context(Struct, gc=False, frozen=True):
    user_id: int | str | None = None
    course_id: str | None = None
    module: _Module | None = None


class Event(Struct, gc=False):
    """The fields of a log line that we use. The payload stays undecoded until an event's name asks for it."""

    event_type: Annotated[str, Meta(min_length=1)]
    event_source: str
    time: str
    username: str
    event: Raw
    context: _Context = _Context()
    referer: str | None = None
    page: str | None = None


def event_of(fields: Mapping[str, Any]) -> Event:
    """An event in either of the shapes that a live backend is handed, forgiving fields of the wrong type."""
    name = fields.get("event_type") or fields.get("name")
    if not name or not isinstance(name, str):
        raise SkipError(Skip.NO_EVENT)
    context = _mapping(fields.get("context"))
    module = _mapping(context.get("module"))

    def text(name: str) -> str:
        return plain_text(fields.get(name)) or plain_text(context.get(name))

    try:
        data = msgspec.json.encode(fields.get("event", fields.get("data")), enc_hook=_exact_str)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise SkipError(Skip.MALFORMED) from error
    return Event(
        event_type=name,
        event_source=text("event_source"),
        time=str(fields.get("time") or fields.get("timestamp")),
        username=text("username"),
        event=Raw(data),
        context=_Context(
            plain_text(context.get("user_id")),
            plain_text(context.get("course_id")),
            _Module(plain_text(module.get("display_name")), plain_text(module.get("usage_key"))),
        ),
        referer=text("referer"),
        page=text("page"),
    )


def parse_time(text: str) -> float:
    """An ISO time in seconds since 1970. One without a zone is in UTC."""
    try:
        time = datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError as error:
        raise SkipError(Skip.NO_TIME) from error
    seconds = (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    if not _EARLIEST <= seconds < _LATEST:
        raise SkipError(Skip.NO_TIME)
    return seconds


def parse_times(texts: Sequence[str]) -> Floats:
    """Many at once, with NaN where `parse_time` would raise."""
    try:
        since = map(sub, map(datetime.fromisoformat, texts), repeat(_EPOCH))
        seconds = np.fromiter(map(timedelta.total_seconds, since), float, len(texts))
    except (ValueError, TypeError):  # The second is a time without a zone.
        seconds = np.full(len(texts), np.nan)
        for row, text in enumerate(texts):
            with suppress(SkipError):
                seconds[row] = parse_time(text)
    return np.where((seconds >= _EARLIEST) & (seconds < _LATEST), seconds, np.nan)


def payload(raw: Raw | bytes, decoder: Decoder[T]) -> T:
    """Browsers and some collectors send the payload as JSON text within the JSON."""
    try:
        try:
            return decoder.decode(raw)
        except msgspec.ValidationError:
            return decoder.decode(_TEXT.decode(raw))
    except NOT_DECODED as error:
        raise SkipError(Skip.MALFORMED) from error


def learner_key(given_id: int | str | None, username: str) -> str:
    given = "" if given_id is None else str(given_id).strip()
    if len(given) > MAX_ID or len(username) > MAX_ID:
        raise SkipError(Skip.OVERSIZED)
    if (number := user_id(given)) is not None:
        return str(number)
    # Some exports put a hash in place of the id. The old logger called every visitor "anonymous".
    name = username.strip() if given in ("", "None") else given
    if name in ("", "anonymous"):
        raise SkipError(Skip.NO_LEARNER)
    return name_key(name)


def plain_text(value: object) -> str:
    """Live events may hold key objects and subclasses of str, and a data frame turns ids into floats."""
    if type(value) is str:
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None or isinstance(value, bool | float | list | Mapping) else _exact_str(value)


def _exact_str(value: object) -> str:
    return "".join([str(value), ""])  # str() alone returns the subclass where that overrides __str__.


def _mapping(value: object) -> Mapping[str, Any]:
    """A warehouse's rows hold objects as JSON text."""
    if isinstance(value, str) and value.strip() not in ("", "null"):
        try:
            return _OBJECT.decode(value)
        except NOT_DECODED as error:
            raise SkipError(Skip.MALFORMED) from error
    return value if isinstance(value, Mapping) else {}


class _Docker(Struct):
    log: str
    stream: Literal["stdout", "stderr"] = "stdout"


_decode_event = Decoder(Event).decode
_decode_docker = Decoder(_Docker).decode
_decode_object = Decoder(dict[str, Any]).decode
_KUBERNETES = re.compile(rb"[^{]{0,200}?\dT\d\S{1,40} (stdout|stderr) ([PF])(?: |$)")
_QUOTED = b'{""'  # How an object begins in a cell of a CSV file.
_REST_OF_CELL = re.compile(rb'(?:[^"]++|"")*+')
_BRACE = ord("{")
_PADDING = b"\0\x1a \t\r\n"
_DEEPEST_WRAPPER = 4


def is_log(head: bytes) -> bool:
    """An answer in a table's cell may look like an event, but then most rows do not."""
    events = len(LogLines(Counter()).events(head)) if _BRACE in head else 0
    return events > 0 and (_QUOTED not in head or 2 * events >= len(head.strip().splitlines()))


class LogLines:
    """Reads one log, block by block."""

    def __init__(self, skipped: Counter[Skip]) -> None:
        self._skipped = skipped
        self._parts: dict[str, bytearray] = {}  # The split line that each output stream is in the middle of.

    def read(self, blocks: Iterable[bytes]) -> Iterator[list[Event]]:
        """The events of each block, and at last what the lines that were never ended hold."""
        yield from map(self.events, blocks)
        yield [event for line in self._parts.values() for event in self._counted(bytes(line))]

    def events(self, block: bytes) -> list[Event]:
        lines = io.BytesIO(block).readlines()
        # Only the first brace may start the event: after a cut, a later one would find an inner object.
        texts = iter([line[line.find(_BRACE) :] for line in lines])
        events: list[Event] = []
        while left := length_hint(texts):
            if self._parts:
                next(texts)
            else:
                try:
                    events.extend(map(_decode_event, texts))  # It keeps those before a failure.
                    break
                except NOT_DECODED:
                    left = length_hint(texts) + 1
            events += self._unwrapped(lines[-left])
        return events

    def _unwrapped(self, line: bytes) -> list[Event]:
        line = line.rstrip(b"\r\n")
        if found := _KUBERNETES.match(line):
            return self._joined(found[1].decode(), line[found.end() :], ends=found[2] == b"F")
        try:
            docker = _decode_docker(line[line.find(_BRACE) :])
        except NOT_DECODED:
            return self._counted(line)
        part = docker.log.encode()
        # Some collectors strip the newline that marks a last part, so a whole event ends the line too.
        ends = part.endswith(b"\n") or (docker.stream not in self._parts and _holds_event(part))
        return self._joined(docker.stream, part, ends=ends)

    def _joined(self, stream: str, part: bytes, *, ends: bool) -> list[Event]:
        line = self._parts.setdefault(stream, bytearray())
        line += part[: MAX_LINE + 1 - len(line)]
        if not ends:
            return []
        del self._parts[stream]
        return self._counted(bytes(line))

    def _counted(self, line: bytes) -> list[Event]:
        try:
            return _events_in(line, self._skipped) if line.strip(_PADDING) else []
        except SkipError as error:
            self._skipped[error.reason] += 1
            return []


def _holds_event(line: bytes) -> bool:
    return bool(LogLines(Counter())._counted(line))


def _events_in(line: bytes, skipped: Counter[Skip], depth: int = 0) -> list[Event]:
    """The event on one whole line, or those in a collector's record. Raises SkipError."""
    if len(line) > MAX_LINE:
        raise SkipError(Skip.TOO_LONG)
    start = line.find(_BRACE)
    if start < 0:
        raise SkipError(Skip.NO_EVENT)
    text = line[start:]
    if text.startswith(_QUOTED) and (cell := _REST_OF_CELL.match(text)):
        text = cell[0].replace(b'""', b'"')
    try:
        return [_decode_event(text)]
    except NOT_DECODED:
        fields = _object_in(text)
    before = skipped.total()
    events = _wrapped(fields, skipped, depth)
    return events if events or skipped.total() > before else [event_of(fields)]


def _wrapped(value: object, skipped: Counter[Skip], depth: int) -> list[Event]:
    """Vector, Graylog, CloudWatch and their like each put the line in another field. An event is never searched."""
    if isinstance(value, dict) and _is_event(value):
        return [event_of(value)]
    if isinstance(value, dict | list) and depth < _DEEPEST_WRAPPER:
        inner = value.values() if isinstance(value, dict) else value
        return [event for part in inner for event in _wrapped(part, skipped, depth + 1)]
    if isinstance(value, str) and "{" in value and ('"context' in value or '"event_type' in value):
        try:
            return _events_in(value.encode(), skipped, depth)
        except SkipError as error:
            skipped[error.reason] += 1
    return []


def _is_event(fields: dict[str, Any]) -> bool:
    return ("event_type" in fields and "event" in fields) or {"name", "data", "context"} <= fields.keys()


def _object_in(text: bytes) -> dict[str, Any]:
    """Accepts all that Python's `json` writes, NaN and half an emoji included."""
    fields: dict[str, Any]
    try:
        try:
            fields = _decode_object(text)
        except msgspec.DecodeError:
            written = json.dumps(json.loads(text.rstrip(_PADDING).decode()), ensure_ascii=False)
            fields = json.loads(written.encode(errors="replace"))
    except RecursionError as error:
        raise SkipError(Skip.TOO_DEEP) from error
    except ValueError as error:
        raise SkipError(Skip.BROKEN) from error
    return fields
