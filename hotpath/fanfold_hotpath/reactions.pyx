"""Searches a reader's reactions to the newest posts. They are lines of text, newest post first:

    \\n POSITION KIND \\n POSITION KIND \\n ... FLOOR \\n

The list holds every reaction down to its last whole line, and so does any prefix of it. A read
fetches only a short prefix, the *head*, which nearly always covers its page.
"""

from libc.stdint cimport uint64_t
from libc.string cimport memchr

from fanfold_hotpath.spans cimport TOP, Span, bytes_of, span_of, take_number, take_span

NO_REACTIONS = b"\n0 \n"


def search(bytes head not None, list positions not None):
    """See reactions.pyi."""
    cdef Span rest = span_of(head), line
    cdef uint64_t floor = TOP, position
    cdef const unsigned char* end
    cdef dict found = {}
    cdef set wanted = None
    if take_number(&rest, 1) != ord("\n"):
        raise ValueError("the reactions do not start a line")
    while True:
        end = <const unsigned char*>memchr(rest.data, ord("\n"), rest.size)
        if end == NULL:
            break
        line = take_span(&rest, end - rest.data)
        take_span(&rest, 1)
        position = take_position(&line)
        # Only the last line, which has no kind, may repeat a position.
        if position > floor or (position == floor and line.size):
            raise ValueError("the reactions are out of order")
        floor = position
        if line.size:
            wanted = wanted or set(positions)
            if position in wanted:
                found[position] = bytes_of(line).decode()
    if floor == TOP:
        raise ValueError("the reactions have no whole line")
    return found, [at for at in positions if <uint64_t>at < floor] if floor else []


cdef uint64_t take_position(Span* line) except? 0xDEAD:
    """The digits before the first space."""
    cdef uint64_t position = 0, letter = take_number(line, 1)
    while True:
        if not ord("0") <= letter <= ord("9") or position > TOP // 10:
            raise ValueError("a reaction has no position")
        position = 10 * position + (letter - ord("0"))
        letter = take_number(line, 1)
        if letter == ord(" "):
            return position
