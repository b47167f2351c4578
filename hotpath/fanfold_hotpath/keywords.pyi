def fold(text: str) -> str:
    """The same string for every letter case and Unicode form of the text."""

def has_words(text: str) -> bool:
    """False if there is nothing in it to match, as in white space alone."""

def encode(keywords: list[str]) -> bytes:
    """A reader's muted keywords, for their viewer record. Empty if there is none."""
