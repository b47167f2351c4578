"""Who sees what, as docs/social.md says it, from the whole world and with no thought for speed."""


def subject_of(post):
    return post.repost_of.position if post.is_repost else post.position


class Sight:
    """One reader's. Lists of posts are newest first."""

    def __init__(self, world, reader):
        self.world, self.reader = world, reader

    def can_get(self, post):
        if not self._is_open(post):
            return False
        if post.repost_of is None:
            return True
        if post.is_repost:
            return self.original_of(post) is not None
        return post.author == self.reader or not self._shuns_the_original(post)

    def original_of(self, post):
        if post.repost_of is None:
            return None
        original = self.world.posts[post.repost_of.position]
        if not self._is_open(original) or self._shuns_the_original(post):
            return None
        quotes_blocked = original.repost_of and self._blocks(original.repost_of.author)
        return None if quotes_blocked and original.author != self.reader else original

    def reaction_to(self, post):
        return self.world.reactions[self.reader].get(subject_of(post), "")

    def profile(self, author):
        return [it for it in self.world.newest_first() if it.author == author and self.can_get(it)]

    def replies(self, parent):
        """None if the parent cannot be seen."""
        if not self.can_get(parent):
            return None
        return [
            it
            for it in self.world.newest_first()
            if it.reply_to and it.reply_to.position == subject_of(parent)
            if self.can_get(it) and not self._mutes(it.author)
        ]

    def home_with_copies(self):
        return [it for it in self.world.newest_first() if self._belongs(it) and self.can_get(it)]

    def home(self, since=0, reposted=()):
        """`reposted` are the posts that earlier pages showed as reposts."""
        shown, subjects = [], set(reposted)
        for post in self.home_with_copies():
            if post.position >= since and subject_of(post) not in subjects:
                shown.append(post)
                subjects.add(subject_of(post))
        return shown

    def _belongs(self, post):
        if post.author == self.reader:
            return True
        replies_to = post.reply_to.author if post.reply_to else post.author
        return self._hears(post.author) and (replies_to == self.reader or self._hears(replies_to))

    def _is_open(self, post):
        """Whatever it reposts or quotes."""
        if post.deleted or post.author in self.world.deleted:
            return False
        if post.author == self.reader:
            return True
        if post.author in self.world.private and not self._follows(post.author):
            return False
        replies_to_blocked = post.reply_to and self._blocks(post.reply_to.author)
        return not (self._blocks(post.author) or replies_to_blocked)

    def _shuns_the_original(self, post):
        author = post.repost_of.author
        return self._blocks(author) or (self._mutes(author) and author != post.author)

    def _hears(self, author):
        return self._follows(author) and not self._mutes(author)

    def _follows(self, author):
        return (self.reader, author) in self.world.follows

    def _mutes(self, author):
        return (self.reader, author) in self.world.mutes

    def _blocks(self, author):
        return self.world.has_block(self.reader, author)
