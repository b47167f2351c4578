"""Who sees what, as docs/concepts.md says it, from the whole world, with no thought for speed."""

from dataclasses import replace

from fanfold_server.posts.model import Audience
from tests.hotpath.world import MODERATIONS, NOW_MS, USERS

# Stands for the muted keyword, among a reader's muted users and groups.
SPOILER = "spoiler"


def subject_of(post):
    return post.repost_of.position if post.is_repost else post.position


class Sight:
    """One reader's. Lists of posts are newest first."""

    def __init__(self, world, reader):
        self.world, self.reader = world, reader
        self.mutes = {target for user, target in world.mutes if user == reader}
        self.mutes |= {SPOILER} if reader in world.spoiler_shy else set()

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
        is_muted = post.author != self.reader and (involved | self._holds(original)) & mutes
        is_shunned = is_muted or any(map(self._blocks, involved))
        return None if is_shunned and original.author != self.reader else original

    def quoted_by(self, post):
        """What a repost's original quotes. Mutes hold even if the reader wrote the quote."""
        quote = self.world.posts[subject_of(post)]
        return self.original_of(replace(quote, author=None)) if post.is_repost else None

    def finds(self, user):
        is_moderated = self._hides(self.world.moderation[user], user)
        return not (user in self.world.deleted or is_moderated or self._blocks(user))

    def reaction_to(self, post):
        return self.world.reactions[self.reader].get(subject_of(post), "")

    def profile(self, author):
        if author in self.world.private - {self.reader} and not self._follows(author):
            return []
        posts = [it for it in self.world.newest_first() if it.author == author]
        return [it for it in posts if self._shows(it, self.mutes - {author})]

    def replies(self, parent):
        """None if the parent cannot be seen."""
        if not self.can_get(parent):
            return None
        thread = self.world.below(self.world.posts[subject_of(parent)])
        return [it for depth, it in thread[::-1] if depth == 1 and self.among_replies(it)]

    def among_replies(self, post, with_hidden=False):
        """The mutes of those whom a reply answers do not hold. No reply here is also a quote."""
        if post.author != self.reader and (
            post.author in self.mutes or (post.is_hidden_reply and not with_hidden)
        ):
            return False
        return self._shows(post, self.mutes - set(self._answered_by(post)))

    def thread(self, post, with_hidden):
        """Each item's depth and post, which is None for a placeholder."""
        return [
            (depth, it if self.among_replies(it, with_hidden) else None)
            for depth, it in self.world.below(post)
            if any(
                self.among_replies(each, with_hidden)
                for _, each in [(0, it), *self.world.below(it)]
            )
        ]

    def home_with_copies(self):
        posts = self.world.newest_first()
        shown = [it for it in posts if self._belongs(it) and self._shows(it, self.mutes)]
        return [
            it
            for it in shown
            if it.author == self.reader or not {it.author, *self._holds(it)} & self.mutes
        ]

    def home(self, since=0, reposted=()):
        """`reposted` are the posts that earlier pages showed as reposts."""
        shown, subjects = [], set(reposted)
        for post in self.home_with_copies():
            if max(post.position, post.arrival) >= since and subject_of(post) not in subjects:
                shown.append(post)
                subjects.add(subject_of(post))
        return shown

    def brought_by(self, post):
        """The ID of the group that brings it to the home feed, if its author does not."""
        heard = [it.feed_id for it in post.readers.groups if self._hears(it.number)]
        return heard[0] if heard and not self._author_brings(post) else ""

    def _belongs(self, post):
        return self._author_brings(post) or bool(self.brought_by(post))

    def _author_brings(self, post):
        if post.author == self.reader:
            return True
        if post.is_repost and (self.reader, post.author) in self.world.no_reposts:
            return False
        nearest = self._answered_by(post)[:1]
        return all(it == self.reader or self._hears(it) for it in [post.author, *nearest])

    def _shows(self, post, mutes):
        if not self._is_open(post):
            return False
        if post.is_repost:
            return self.original_of(post, mutes) is not None
        involved = self._answered_by(post) + ([post.repost_of.author] if post.repost_of else [])
        muted = self._holds(post) & {SPOILER}
        if post.repost_of and self._would_embed(post, mutes):
            muted |= self._holds(self.world.posts[post.repost_of.position])
        return post.author == self.reader or not (
            muted & mutes or any(it in mutes or self._blocks(it) for it in involved)
        )

    def _would_embed(self, quote, mutes):
        """Whether it would show another's original, were no keyword or group muted."""
        original = self.original_of(quote, {it for it in mutes if it in USERS})
        return original is not None and original.author != self.reader

    def _holds(self, post):
        """What can be muted in it: its groups, and the keyword."""
        has_word = post.content.text.endswith(" Spoiler!")
        return {it.number for it in post.readers.groups} | ({SPOILER} if has_word else set())

    def _is_for_reader(self, post):
        audience, groups, mentioned = post.readers
        if post.author == self.reader:
            if audience != Audience.FEEDS:
                return True
        elif self.reader in mentioned and post.author not in self.world.deleted:
            return True
        if audience != Audience.FEEDS:
            is_public = audience == Audience.PUBLIC and post.author not in self.world.private
            return is_public or self._follows(post.author)
        if any(it.private_owner for it in groups):
            groups = [it for it in groups if not it.feed_id.startswith("#")]
        return any(
            not it.private_owner or it.private_owner == self.reader or self._follows(it.number)
            for it in groups
        )

    def _is_open(self, post):
        """Whatever it reposts or quotes."""
        if post.deleted or post.author in self.world.deleted or 0 < post.expire_ms <= NOW_MS:
            return False
        moderations = post.moderation, self.world.moderation[post.author]
        if any(self._hides(it, post.author) for it in moderations):
            return False
        if post.author == self.reader:
            return True
        root = [post, *self.world.above(post)][-1]
        involved = [post.author, *self._answered_by(post)]
        return all(map(self._is_for_reader, [post, root])) and not any(map(self._blocks, involved))

    def _hides(self, moderation, author):
        state = MODERATIONS[moderation]
        return state == "HIDDEN" or (state == "AUTHOR_ONLY" and author != self.reader)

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
