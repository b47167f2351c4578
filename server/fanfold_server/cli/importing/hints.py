"""What the user said about a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fanfold_server.cli.importing.meanings import Meaning
from fanfold_server.cli.importing.times import TimeReader

# As a delimiter, this stands for any run of spaces and tabs.
BLANKS = " "
DELIMITERS = {"tab": "\t", "comma": ",", "semicolon": ";", "bar": "|", "space": BLANKS}


@dataclass(frozen=True)
class Hints:
    """None means "detect it". Columns are keyed by their plain names: see `plain_name`."""

    delimiter: str | None = None
    header: bool | None = None
    # The columns of the two users of a pair, counted from 0.
    pair: tuple[int, int] | None = None
    # Every column's name, in place of the header's.
    names: tuple[str, ...] = ()
    renames: Mapping[str, str] = field(default_factory=dict)
    ignored: frozenset[str] = frozenset()
    # What `--value` says that cells mean, by column and then by cell.
    meanings: Mapping[str, Mapping[str, Meaning]] = field(default_factory=dict)
    # The user whom all the rows belong to, if the file is one account's export.
    user: str | None = None
    # The kind of the feeds, if their file does not say.
    feed_kind: str | None = None
    keep_ids: bool = False
    times: TimeReader = field(default_factory=TimeReader)
