"""Log output, which goes to stderr.

A server's log is JSON lines, unless it goes to a terminal. A command whose output is a report for
a person, such as `fanfold demo`, never writes JSON.
"""

import logging
import sys
import traceback
from functools import partial

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

_MAX_CAUSES = 5


def describe(error: BaseException) -> str:
    """Names an error by its class and code, since its text may quote a password or a post."""
    code = getattr(error, "sqlstate", None) or getattr(error, "errno", None)
    code = code or getattr(error, "status_code", None) or getattr(error, "reason", None)
    return (
        f"{type(error).__name__} ({code})" if isinstance(code, str | int) else type(error).__name__
    )


def configure_logs(for_people: bool = False) -> None:
    """With `for_people`, only errors and events with `notice=True` are shown, as plain lines."""
    renderer: Processor
    if for_people:
        renderer = _plain_line
    elif sys.stderr.isatty():
        renderer = structlog.dev.ConsoleRenderer(repr_native_str=True)
    else:
        renderer = structlog.processors.JSONRenderer()
    processors: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _traceback_without_text,
    ]
    structlog.configure(
        processors=[*processors, partial(_filter, for_people), renderer],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[*processors, _first_line], processor=renderer
        )
    )
    logging.basicConfig(handlers=[handler], force=True)


def _filter(for_people: bool, _: WrappedLogger, __: str, event: EventDict) -> EventDict:
    is_notice = event.pop("notice", False)
    if for_people and not is_notice and event["level"] not in ("error", "critical"):
        raise structlog.DropEvent
    return event


def _plain_line(_: WrappedLogger, __: str, event: EventDict) -> str:
    del event["level"], event["timestamp"]
    message, exception = event.pop("event"), event.pop("exception", None)
    details = ", ".join(f"{name}={value!r}" for name, value in event.items())
    line = f"fanfold: {message} ({details})" if details else f"fanfold: {message}"
    return f"{line}\n{exception}" if exception else line


def _traceback_without_text(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    given = event.pop("exc_info", None)
    error = sys.exception() if given is True else given[1] if isinstance(given, tuple) else given
    parts: list[str] = []
    while error and len(parts) < _MAX_CAUSES:
        parts.append("".join(traceback.format_tb(error.__traceback__)) + describe(error))
        error = error.__cause__
    if parts:
        event["exception"] = "\ncaused by\n".join(parts)
    return event


def _first_line(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    """Drops a message's later lines, where asyncio would quote the exception's text."""
    event["event"] = str(event["event"]).partition("\n")[0]
    return event
