"""Who sees what, as docs/concepts.md says it, from the whole world, with no thought for speed."""


def subject_of(post):
    return post.repost_of.position if post.is_repost else post.position


class Sight:
    """One reader's. Lists of posts are newest first."""

    def __init__(self, world, reader):
        self.world, self.reader = world, reader
        self.mutes = {target for user, target in world.mutes if user == reader}

    def can_get(self, post):
        return self._shows(post, mutes=set())

    def original_of(self, post, mutes=None):
        """`mutes` are the ones that hold where the post is met: at home, all of them."""
        if post.repost_of is None:
            return None
        mutes = self.mutes if mutes is None else mutes
        original = self.world.posts[post.repost_of.position]
        if not self._is_open(original):
            return None
        involved = {original.author, *self._answered_by(original)}
        involved |= {original.repost_of.author} if original.repost_of else set()
        is_muted = post.author != self.reader and involved & mutes
        is_shunned = is_muted or any(map(self._blocks, involved))
        return None if is_shunned and original.author != self.reader else original

    def reaction_to(self, post):
        return self.world.reactions[self.reader].get(subject_of(post), "")

    def profile(self, author):
        posts = [it for it in self.world.newest_first() if it.author == author]
        return [it for it in posts if self._shows(it, self.mutes - {author})]

    def replies(self, parent):
        """None if the parent cannot be seen."""
        if not self.can_get(parent):
            return None
        return [
            it
            for it in self.world.newest_first()
            if it.reply_to and it.reply_to.position == subject_of(parent)
            if self.can_get(it) and it.author not in self.mutes
        ]

    def home_with_copies(self):
        posts = self.world.newest_first()
        return [it for it in posts if self._belongs(it) and self._shows(it, self.mutes)]

    def home(self, since=0, reposted=()):
        """`reposted` are the posts that earlier pages showed as reposts."""
        shown, subjects = [], set(reposted)
        for post in self.home_with_copies():
            if max(post.position, post.arrival) >= since and subject_of(post) not in subjects:
                shown.append(post)
                subjects.add(subject_of(post))
        return shown

    def _belongs(self, post):
        if post.author == self.reader:
            return True
        nearest = self._answered_by(post)[:1]
        return all(it == self.reader or self._hears(it) for it in [post.author, *nearest])

    def _shows(self, post, mutes):
        if not self._is_open(post):
            return False
        if post.is_repost:
            return self.original_of(post, mutes) is not None
        involved = self._answered_by(post) + ([post.repost_of.author] if post.repost_of else [])
        return post.author == self.reader or not any(
            it in mutes or self._blocks(it) for it in involved
        )

    def _is_open(self, post):
        """Whatever it reposts or quotes."""
        if post.deleted or post.author in self.world.deleted:
            return False
        if post.author == self.reader:
            return True
        root = [post, *self.world.above(post)][-1]
        closed = {post.author, root.author} & self.world.private - {self.reader}
        involved = [post.author, *self._answered_by(post)]
        return all(map(self._follows, closed)) and not any(map(self._blocks, involved))

    def _answered_by(self, post):
        """The nearest other author above a reply, and the author of its thread's first post."""
        above = [it.author for it in self.world.above(post)]
        return [it for it in above if it != post.author][:1] + above[-1:]

    def _hears(self, author):
        return self._follows(author) and author not in self.mutes

    def _follows(self, author):
        return (self.reader, author) in self.world.follows

    def _blocks(self, author):
        return self.world.has_block(self.reader, author)
