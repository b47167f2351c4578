def fold(text: str) -> str:
    """The same string for every letter case and Unicode form of the text."""

def count_words(text: str) -> int:
    """Each punctuation mark counts as one, as does each character of a script with no spaces."""

def encode(keywords: list[str]) -> bytes:
    """A reader's muted keywords, for their viewer record. Empty if there is none."""
