"""What one read asks for, and what it is given. need.py lists the kinds.

A read asks, yields, and then takes its values. They are valid until it yields again.
"""

cimport cython

from fanfold_hotpath.need import Unreadable


@cython.final
cdef class Needs:
    def __cinit__(self):
        self.asked, self.values = {}, {}

    cdef int ask(self, str need, key) except -1:
        self.ask_all(need, [key])

    cdef int ask_all(self, str need, list keys) except -1:
        earlier = self.asked.get(need)
        self.asked[need] = keys if earlier is None else earlier + keys

    cdef object get(self, str need, key):
        """None if it could not be read."""
        cdef dict found = self.values.get(need)
        return None if found is None else found.get(key)

    cdef object require(self, str need, key):
        value = self.get(need, key)
        if value is None:
            raise Unreadable(need)
        return value

    cdef dict lacking(self):
        """The keys that were asked for and not given, by need. None if there is none."""
        cdef dict lacking = None, found
        for need, keys in self.asked.items():
            found = self.values.get(need)
            for key in <list>keys:
                if found is None or key not in found:
                    lacking = lacking or {}
                    lacking.setdefault(need, []).append(key)
        return lacking

    def fetch(self, str need, key):
        """For `yield from`: one value, in a round trip of its own."""
        self.ask(need, key)
        yield
        return self.require(need, key)
