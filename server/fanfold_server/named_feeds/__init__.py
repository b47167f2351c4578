"""Groups, topics, lists and collections: their own fields, and the posts that owners add."""
