"""What a post can say and carry, and the filters that choose by it."""

from typing import NamedTuple

# Each phrase, with the keyword that mutes it. They are listed so that the model needs no matcher.
PHRASES = {"": None, "a SPOILER!": "spoiler", "no spoilers": None, "黒猫です": "猫"}
KEYWORDS = ["spoiler", "猫"]
LABELS = ["art", "nsfw"]


class Content(NamedTuple):
    phrase: str = ""
    # None if there is no attachment.
    alt_text: str | None = None
    labels: tuple = ()
    mentions: tuple = ()

    @property
    def keywords(self):
        return {PHRASES[self.phrase], PHRASES[self.alt_text or ""]} - {None}


class Filter(NamedTuple):
    labels: tuple = ()
    excluded_labels: tuple = ()
    exclude_replies: bool = False
    exclude_reposts: bool = False
    only_media: bool = False

    def passes(self, post):
        """A quote's original is for the caller to judge, since it counts only if it is shown."""
        content = post.subject.content
        return not (
            (self.exclude_replies and post.parent)
            or (self.exclude_reposts and post.is_repost)
            or (self.only_media and content.alt_text is None)
            or (self.labels and set(self.labels).isdisjoint(content.labels))
            or self.excludes(post.subject)
        )

    def excludes(self, post):
        return any(label in self.excluded_labels for label in post.content.labels)


NO_CONTENT = Content()
FILTERS = [
    Filter(labels=("art",)),
    Filter(excluded_labels=("nsfw",)),
    Filter(exclude_replies=True),
    Filter(exclude_reposts=True),
    Filter(only_media=True),
    Filter(labels=("art", "nsfw"), exclude_reposts=True),
    Filter(excluded_labels=("art", "nsfw"), exclude_replies=True),
]
