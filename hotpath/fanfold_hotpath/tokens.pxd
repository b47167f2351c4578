cdef class Signer:
    cdef object keyed
    cdef readonly object cipher

    cdef bytes token_of(self, bytes payload, tuple context)
    cdef bytes payload_of(self, str field, str token, tuple context)
