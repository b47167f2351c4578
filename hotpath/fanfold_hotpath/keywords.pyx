"""Finds a reader's muted keywords in a post, by whole words.

A text and a keyword are cut into *words* in the same way. A word is a run of letters and digits, or
any other single character. So punctuation is a word, and so is each character of a script that is
written without spaces:

    "Art!"  ──▶  art  !          "C++"  ──▶  c  +  +          "黒猫です"  ──▶  黒  猫  で  す

A keyword matches where its words come one after another, with spaces in the same places. It is kept
as one hash of them, so a reader's keywords need no building or parsing on each read:

    | the most words in one: 2 | bitmap: 512 | the hashes, ascending: 8 each |

The bitmap has a bit for each keyword and for each one's first word, which spares most searches.
"""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.fields cimport next_field
from fanfold_hotpath.spans cimport read_u64, span_of, take_number, take_span
from fanfold_hotpath.wire cimport ALT_TEXT, ATTACHMENTS, TEXT

from unicodedata import normalize

import regex

cdef enum:
    BITMAP_BYTES = 512
    HASH_BYTES = 8
    # The lowest bit of a word's hash.
    AFTER_A_SPACE = 1
    CURLY_APOSTROPHE = 0x2019

# What a character does. These are the groups of _ROLES, in order.
cdef enum Role:
    NOT_LOOKED_UP
    SPACE
    IGNORED
    MARK
    STANDS_ALONE
    LETTER

# Korean has spaces, but joins particles to its words, so it is matched as Chinese is.
_ROLES = regex.compile(
    r"([\s\p{Cc}\u200b])|(\p{Default_Ignorable_Code_Point})|(\p{M})"
    r"|([\W\p{Line_Break=Complex_Context}\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}"
    r"\p{Hangul}\p{Bopomofo}\p{Yi}\p{Tibetan}\p{Javanese}\p{Balinese}])|(\w)"
)
# By code point. Each is looked up when it is first met.
cdef unsigned char ROLES[0x110000]


cpdef str fold(str text):
    # The Turkish İ would fold to an i and a second dot.
    return normalize("NFKC", normalize("NFKC", text).casefold().replace("i\u0307", "i"))


def count_words(str text not None):
    return len(words_of(text)) // HASH_BYTES


def encode(list keywords not None):
    cdef bytearray bitmap = bytearray(BITMAP_BYTES)
    cdef set hashes = set()
    cdef Py_ssize_t most_words = 0, count, at
    cdef uint64_t phrase
    cdef Buffer out = Buffer()
    cdef Span words
    for its_words in [words_of(keyword) for keyword in keywords]:
        words = span_of(its_words)
        count = words.size // HASH_BYTES
        if count:
            phrase = word_at(words, 0) | AFTER_A_SPACE
            bitmap[bit_of(phrase) // 8] |= 1 << bit_of(phrase) % 8
            for at in range(1, count):
                phrase = mixed(phrase, word_at(words, at))
            bitmap[bit_of(phrase) // 8] |= 1 << bit_of(phrase) % 8
            hashes.add(phrase)
            most_words = max(most_words, count)
    if not hashes:
        return b""
    for phrase in sorted(hashes):
        out.put_number(phrase, HASH_BYTES)
    return int(most_words).to_bytes(2) + bytes(bitmap) + out.finish()


cdef Span checked(Span keywords) except *:
    if keywords.size and (
        keywords.size <= 2 + BITMAP_BYTES or (keywords.size - 2 - BITMAP_BYTES) % HASH_BYTES
    ):
        raise ValueError("the keywords are truncated")
    return keywords


cdef bytes words_in_post(Span message):
    """The words of a Post's text and of its attachments' alt texts. They suit every reader."""
    cdef Buffer words = Buffer.__new__(Buffer)
    cdef Span rest = message, text, attachment
    if next_field(&rest, TEXT, &text):
        add_words(words, decoded(text))
    while next_field(&message, ATTACHMENTS, &attachment):
        if next_field(&attachment, ALT_TEXT, &text):
            # No keyword has this word, so no phrase matches across two texts.
            words.put_number(0, HASH_BYTES)
            add_words(words, decoded(text))
    return words.finish()


cdef bint any_among(Span keywords, Span words) except -1:
    cdef Py_ssize_t most_words = take_number(&keywords, 2), start, end
    cdef Span bitmap = take_span(&keywords, BITMAP_BYTES)
    cdef Py_ssize_t count = words.size // HASH_BYTES
    cdef uint64_t phrase
    for start in range(count):
        phrase = word_at(words, start) | AFTER_A_SPACE
        if has_bit(bitmap, phrase):
            for end in range(start, min(count, start + most_words)):
                if end > start:
                    phrase = mixed(phrase, word_at(words, end))
                if has_bit(bitmap, phrase) and is_among(keywords, phrase):
                    return True
    return False


cdef inline str decoded(Span text):
    return (<const char*>text.data)[: text.size].decode("utf-8", "replace")


cdef bytes words_of(str text):
    cdef Buffer words = Buffer.__new__(Buffer)
    add_words(words, text)
    return words.finish()


cdef int add_words(Buffer words, str text) except -1:
    """Adds the hash of each word."""
    cdef str folded = fold(text)
    cdef unsigned char* end = words.extend(HASH_BYTES * (len(folded) + 1))
    cdef uint64_t word = 0, stored
    cdef unsigned int code
    cdef int role, last_role = SPACE
    cdef bint after_a_space = True
    cdef Py_UCS4 character
    for character in folded:
        code = ord("'") if character == CURLY_APOSTROPHE else <unsigned int>character
        if ROLES[code] == NOT_LOOKED_UP:
            ROLES[code] = _ROLES.match(chr(code)).lastindex
        role = ROLES[code]
        if role == IGNORED:
            continue
        if role != SPACE:
            if last_role == SPACE or not (role == MARK or role == last_role == LETTER):
                word, after_a_space, end = 0, last_role == SPACE, end + HASH_BYTES
            word = mixed(word, code)
            stored = word << 1 | after_a_space
            memcpy(end - HASH_BYTES, &stored, HASH_BYTES)
        if role != MARK or last_role == SPACE:
            last_role = role
    words.size = end - words.data


cdef inline uint64_t mixed(uint64_t so_far, uint64_t more) noexcept nogil:
    so_far = (so_far + 1) * 0x9E3779B97F4A7C15ULL
    return ((so_far ^ so_far >> 32) + more) * 0xD6E8FEB86659FD93ULL


cdef inline uint64_t word_at(Span words, Py_ssize_t index) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, words.data + HASH_BYTES * index, HASH_BYTES)
    return word


cdef inline int bit_of(uint64_t word) noexcept nogil:
    return (word >> 40) % (8 * BITMAP_BYTES)


cdef inline bint has_bit(Span bitmap, uint64_t phrase) noexcept nogil:
    return bitmap.data[bit_of(phrase) // 8] >> bit_of(phrase) % 8 & 1


cdef inline bint is_among(Span hashes, uint64_t wanted) noexcept nogil:
    cdef Py_ssize_t low = 0, count = hashes.size // HASH_BYTES, half
    while count > 1:
        half = count // 2
        low += half if read_u64(hashes, (low + half) * HASH_BYTES) <= wanted else 0
        count -= half
    return read_u64(hashes, low * HASH_BYTES) == wanted
