"""The page builder: compiled code that makes the pages of a whole batch, and does no I/O.

    requests ──▶ builder ──▶ home, ranked, popular, named   what each order reads, and when
                               │
                               ├─▶ feeds                  a named feed's sources
                               ├─▶ sources ─▶ merge       entries, newest first
                               ├─▶ page ─▶ hydrate        their posts
                               │             ├─▶ membership        does each belong in the feed?
                               │             ├─▶ rules, keywords   may the reader see it?
                               │             └─▶ filters           did they ask for it?
                               ├─▶ ranked_page, outlines, rank, spread   the order by score
                               ├─▶ includes ─▶ users      what a screen shows with its posts
                               └─▶ splice, cursors        the reply's bytes and its tokens

The modules threads and notifications take their posts through hydrate too.

A read is a generator. When it lacks a value, it asks for it (see need.py) and yields. The server
fetches what the whole batch has asked for, and the builder then resumes every read.

The modules segments, walks, posts, user_cache, viewer_record and reactions decode Redis values,
and cursors decodes clients' tokens. Each raises ValueError for malformed bytes, and never reads
outside its input.

A .pxd file declares what other compiled modules may use, and a .pyi file what Python may.
"""
