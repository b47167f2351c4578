"""A position is the number that orders every write, in Postgres, in Redis and in feeds."""

# A position is Unix milliseconds, then a sequence of this many bits.
SEQUENCE_BITS = 20
# Above every position, and still a Postgres bigint.
TOP = 2**63 - 1


def milliseconds_of(position: int) -> int:
    return position >> SEQUENCE_BITS
