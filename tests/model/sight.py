"""Who may see what.

A server that has not polled may not know that an account changed or that a feed was deleted, and a
deleted user's follows, blocks and mutes go at some time during their erasure. So each question has
two answers: what the reader *may* see, with every such doubt in favour of showing, and what they
*must*.
"""

from tests.model.model import TOPICS, Stage


def sights(world, reader, server=None):
    """(may, must). With no server they are those of a write, which asks Postgres."""
    outdated = world.outdated[server] if server else ()
    may = Sight(world, reader, outdated, True)
    return may, may.opposite


class Sight:
    def __init__(self, world, reader, outdated, generous, opposite=None):
        """A reader of "" is nobody."""
        self._world = world
        self._reader = reader
        # A deleted reader is a stranger even to a thread that they began, or a group that they own.
        self._living_reader = None if world.is_deleted(reader) else reader or None
        self._outdated = outdated
        self.is_generous = generous
        # For a fact that hides a post by being true, such as that its original can be seen.
        self.opposite = opposite or Sight(world, reader, outdated, not generous, self)

    def of(self, other):
        """With the same doubts. A list has a sight too, since it follows its authors."""
        return Sight(self._world, other, self._outdated, self.is_generous)

    # Each place where a post can be met

    def in_a_mixed_feed(self, post, named=()):
        """At home, in a list, in all public posts, or in the collection of a `named` user."""
        shows = self._shows(post, lambda user: user not in named and self._mutes(user))
        return shows and not self._is_muted_for_content(post, named, in_any_feed=True)

    def in_a_group(self, post):
        return self._shows(post, self._mutes) and not self._is_muted_for_content(post)

    def on_a_profile(self, post):
        author = post.author
        if author != self._reader and self._is(author, "private") and not self._follows(author):
            return False
        shows = self._shows(post, lambda user: user != author and self._mutes(user))
        return shows and not self._is_muted_for_content(post, [author])

    def among_replies(self, post, with_hidden=False):
        """The reader has named the thread, so only the reply's author and original can be muted."""
        if post.is_hidden_reply and not (with_hidden or post.author == self._reader):
            return False
        own = {post.author, (post.original or post).author}
        shows = self._shows(post, lambda user: user in own and self._mutes(user))
        return shows and not self._is_muted_for_content(post)

    def by_id(self, post):
        """Also for a post that a write names, or that is in the reader's own collection."""
        return self._shows(post, lambda _: False)

    def is_told_of(self, notification):
        actor, feed_id = notification.act.actor, notification.act.feed
        if any(self._is(it, "deleted") for it in (self._reader, actor, feed_id)):
            return False
        if self._blocks(actor) or self._mutes(actor) or self._is_moderated(actor):
            return False
        return not notification.through or self.among_replies(notification.through)

    def shows_original_of(self, post, named):
        """For a repost or a quote that is shown. The mutes of the `named` users are overlooked."""
        return self._shows_original(post, lambda user: user not in named and self._mutes(user))

    def shows_quoted(self, post):
        """As the post that a reposted quote quotes. The reader has named nobody in it."""
        is_muted = post.author != self._reader and (
            any(map(self._mutes, post.involved))
            or self._has_muted_keyword(post)
            or self._is_in_muted_group(post)
        )
        return self._is_open(post) and not is_muted

    def passes(self, post, chosen, named):
        """`chosen` is a filter, or None."""
        if not chosen:
            return True
        quotes_excluded = post.original and chosen.excludes(post.original)
        return chosen.passes(post) and not (
            quotes_excluded and self.opposite.shows_original_of(post, named)
        )

    # Accounts

    def finds(self, user):
        return not (self._is(user, "deleted") or self._blocks(user) or self._is_moderated(user))

    def privacies_of(self, user):
        return {self._is(user, "private"), self.opposite._is(user, "private")}

    # Feeds and follows

    def may_read(self, feed_id):
        feed = self._world.feeds[feed_id]
        return self._is_let_into(feed_id) and (feed.kind == "GROUP" or not self._blocks(feed.owner))

    def hears(self, source):
        return self._follows(source) and not self._mutes(source)

    def groups_of(self, post):
        groups = self._world.groups_of(post, self.is_generous) if post.feeds else ()
        return [it for it in groups if not self._is(it, "deleted")]

    def sources_that_bring(self, post):
        """Its author and its groups, if they bring it to the reader's home feed."""
        groups = list(filter(self.hears, self.groups_of(post)))
        return [post.author, *groups] if self._author_brings(post) else groups

    def celebrities(self):
        stage = Stage.COMMITTED if self.is_generous else Stage.LANDED
        posts = self._world.posts.values()
        pulled = {source for post in posts if post.stage >= stage for source in post.pulled}
        return set(filter(self.hears, pulled))

    def _author_brings(self, post):
        if post.author == self._reader:
            return True
        if not all(map(self.hears, {post.author, post.answered} - {self._reader})):
            return False
        return not (post.is_repost and self._world.follows[self._reader, post.author].hide_reposts)

    # The rules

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

    def _is_muted_for_content(self, post, named=(), in_any_feed=False):
        """By a keyword or a muted group. An original counts only if it would be shown."""
        if post.author == self._reader:
            return False
        if self._has_muted_keyword(post) or (in_any_feed and self._is_in_muted_group(post)):
            return True
        original = post.original
        return bool(
            original
            and original.author != self._reader
            and (self._has_muted_keyword(original) or self._is_in_muted_group(original))
            and (post.is_repost or self.opposite.shows_original_of(post, named))
        )

    def _has_muted_keyword(self, post):
        muted = self._world.keywords.get(self._living_reader)
        return bool(muted and muted & post.content.keywords)

    def _is_in_muted_group(self, post):
        return any(map(self._mutes, self.opposite.groups_of(post)))

    def _is_open(self, post):
        """It exists, and no moderator, block or audience hides it."""
        if not post.stage or post.is_gone or self._is(post.author, "deleted"):
            return False
        if post.moderation.hides(post.author == self._reader) or self._is_moderated(post.author):
            return False
        if post.author == self._reader:
            return True
        if not (self.admits(post) and (not post.parent or self.admits(post.root))):
            return False
        return not any(map(self._blocks, post.involved))

    def admits(self, post):
        """The author of a post for feeds is in its audience only as a reader of those."""
        author, reader = post.author, self._living_reader
        if post.audience == "PUBLIC" and not self._is(author, "private"):
            return True
        if author == reader:
            if post.audience != "FEEDS":
                return True
        elif reader in post.content.mentions and self._keeps_its_mentions(post):
            return True
        if post.audience == "FEEDS":
            closed = TOPICS if self._world.is_closed(post) else ()
            return any(self._is_let_into(it) for it in post.feeds if it not in closed)
        return self._follows(author)

    def _keeps_its_mentions(self, post):
        """Those of an expired post may let readers into its thread until they are erased."""
        is_gone = post.deleted if self.is_generous else post.is_gone
        return not (is_gone or self._is(post.author, "deleted"))

    def _is_let_into(self, feed_id):
        is_owner = self._world.feeds[feed_id].owner == self._living_reader
        return not self._is(feed_id, "deleted") and (
            is_owner or not self._is(feed_id, "private") or self._follows(feed_id)
        )

    def _is(self, user, attribute):
        now = getattr(self._world.account(user), attribute)
        if not self._outdated:
            return now
        earlier = [getattr(it, attribute) for who, it in self._outdated if who == user]
        return (all if self.is_generous else any)([now, *earlier])

    def _is_moderated(self, user):
        is_own = user == self._reader
        now = self._world.account(user).moderation.hides(is_own)
        if not self._outdated:
            return now
        earlier = [it.moderation.hides(is_own) for who, it in self._outdated if who == user]
        return (all if self.is_generous else any)([now, *earlier])

    def _follows(self, user):
        world = self._world
        return (self._reader, user) in world.follows and (
            self.is_generous or not (world.is_deleted(self._reader) or world.is_deleted(user))
        )

    def _blocks(self, user):
        return self._world.block_stands(self._reader, user) and not self._may_be_lifted(user)

    def _mutes(self, user):
        return (self._reader, user) in self._world.mutes and not self._may_be_lifted(user)

    def _may_be_lifted(self, user):
        # A deleted reader is a stranger to everyone.
        world = self._world
        return self.is_generous and (user in world.erased or world.is_deleted(self._reader))
