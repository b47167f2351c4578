"""An import file's numbered lines, read in bounded memory."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from functools import partial

from fanfold_server.infra.errors import SetupError

MAX_LINE_CHARACTERS = 262_144
GZIP_MAGIC = b"\x1f\x8b"
NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")

Line = tuple[int, str]


class UnreadableFile(SetupError):
    """Reading cannot go on past this point."""


def read_lines(source: io.BufferedReader) -> Iterator[Line]:
    """Yields lines with their line endings.

    Bytes that are not UTF-8 become surrogates, so that they spoil only their own row.
    """
    number = 0
    try:
        # A pipe may have delivered one byte so far.
        start = source.peek(2)[:2]
        content = (
            gzip.GzipFile(fileobj=source) if start and GZIP_MAGIC.startswith(start) else source
        )
        with io.TextIOWrapper(content, "utf-8-sig", "surrogateescape", newline="") as text:
            for line in iter(partial(text.readline, MAX_LINE_CHARACTERS + 2), ""):
                number += 1
                if len(line.rstrip("\r\n")) > MAX_LINE_CHARACTERS:
                    raise UnreadableFile(
                        f"line {number} is longer than {MAX_LINE_CHARACTERS:,} characters; "
                        "the file must have one row to a line"
                    )
                yield number, line
    except EOFError:
        raise UnreadableFile(f"the gzip data is cut short after line {number}") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise UnreadableFile(f"the gzip data is damaged ({error})") from None
    except OSError as error:
        raise UnreadableFile(f"cannot read past line {number}: {error}") from None
