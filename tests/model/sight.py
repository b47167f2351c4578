"""Who may see what.

A server that has not polled may not know that an account changed, and a deleted user's follows,
blocks and mutes go at some time during their erasure. So each question has two answers: what the
reader *may* see, with every such doubt in favour of showing, and what they *must*.
"""

from tests.model.model import Stage


def sights(world, reader, server=None):
    """(may, must). With no server they are those of a write, which asks Postgres."""
    outdated = world.outdated[server] if server else ()
    return Sight(world, reader, outdated, True), Sight(world, reader, outdated, False)


class Sight:
    def __init__(self, world, reader, outdated, generous):
        """A reader of "" is nobody."""
        self._world = world
        self._reader = reader
        self._outdated = outdated
        self._generous = generous

    def at_home(self, post):
        if post.author != self._reader and not all(
            map(self.hears, {post.author, post.answered} - {self._reader})
        ):
            return False
        return self._shows(post, self._mutes)

    def on_a_profile(self, post):
        return self._shows(post, lambda user: user != post.author and self._mutes(user))

    def among_replies(self, post):
        """The reader has named the thread, so only the reply's author and original can be muted."""
        own = {post.author, (post.original or post).author}
        return self._shows(post, lambda user: user in own and self._mutes(user))

    def by_id(self, post):
        """Also for a post that a write names."""
        return self._shows(post, lambda _: False)

    def shows_original_of(self, post, named):
        """For a repost or a quote that is shown. The mutes of the `named` users are overlooked."""
        return self._shows_original(post, lambda user: user not in named and self._mutes(user))

    def hears(self, user):
        return self._follows(user) and not self._mutes(user)

    def celebrities(self):
        stage = Stage.COMMITTED if self._generous else Stage.LANDED
        posts = self._world.posts.values()
        return set(
            filter(self.hears, {it.author for it in posts if it.pulled and it.stage >= stage})
        )

    def _shows(self, post, mutes):
        if not self._is_open(post):
            return False
        if post.is_repost and not self._shows_original(post, mutes):
            return False
        return post.author == self._reader or not any(map(mutes, post.involved))

    def _shows_original(self, post, mutes):
        is_own = self._reader in (post.author, post.original.author)
        is_muted = not is_own and any(map(mutes, post.original.involved))
        return self._is_open(post.original) and not is_muted

    def _is_open(self, post):
        """It exists, and neither a block nor privacy hides it."""
        if not post.stage or post.deleted or self._is(post.author, "deleted"):
            return False
        if post.author == self._reader:
            return True
        # A deleted reader is a stranger even to a thread that they began.
        own = set() if self._world.is_deleted(self._reader) else {self._reader}
        for author in {post.author, post.root.author} - own:
            if self._is(author, "private") and not self._follows(author):
                return False
        return not any(map(self._blocks, post.involved))

    def _is(self, user, attribute):
        states = [self._world.account(user), *(it for who, it in self._outdated if who == user)]
        return (all if self._generous else any)(getattr(it, attribute) for it in states)

    def _follows(self, user):
        follows = (self._reader, user) in self._world.follows
        is_ending = any(map(self._world.is_deleted, (self._reader, user)))
        return follows and (self._generous or not is_ending)

    def _blocks(self, user):
        return self._world.block_stands(self._reader, user) and not self._may_be_lifted(user)

    def _mutes(self, user):
        return (self._reader, user) in self._world.mutes and not self._may_be_lifted(user)

    def _may_be_lifted(self, user):
        # A deleted reader is a stranger to everyone.
        world = self._world
        return self._generous and (user in world.erased or world.is_deleted(self._reader))
