cdef class Signer:
    cdef object keyed

    cdef bytes token_of(self, bytes payload, tuple context)
    cdef bytes payload_of(self, str field, str token, tuple context)
