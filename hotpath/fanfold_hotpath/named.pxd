from libc.stdint cimport uint64_t

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.builder cimport Read
from fanfold_hotpath.page cimport Page
from fanfold_hotpath.rules cimport Surface
from fanfold_hotpath.viewer cimport Viewer


cdef class NamedRead(Read):
    cdef str viewer_id, name, page_token
    cdef Viewer viewer
    cdef bytes newest_reactions

    cdef int ask_for_viewer(self) except -1
    cdef int take_viewer(self) except -1
    cdef Page new_page(self, Surface surface, Py_ssize_t size)
    cdef bytes payload(self, tuple context)
    cdef uint64_t start(self, tuple context) except? 0
    cdef int put_token(self, Buffer out, bytes payload, tuple context) except -1
