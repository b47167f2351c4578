"""Log output: readable on a terminal, JSON lines anywhere else."""

import logging
import sys
import traceback

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

_MAX_CAUSES = 5


def describe(error: BaseException) -> str:
    """An error's class and code. Its text can quote a URL, a password or someone's post."""
    code = getattr(error, "sqlstate", None) or getattr(error, "errno", None)
    code = code or getattr(error, "status_code", None) or getattr(error, "reason", None)
    return (
        f"{type(error).__name__} ({code})" if isinstance(code, str | int) else type(error).__name__
    )


def configure_logs() -> None:
    renderer: Processor = (
        structlog.dev.ConsoleRenderer(repr_native_str=True)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    processors: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _traceback_without_text,
    ]
    structlog.configure(
        processors=[*processors, renderer],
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
    """asyncio's later lines show the failed task, with its exception's text."""
    event["event"] = str(event["event"]).partition("\n")[0]
    return event
