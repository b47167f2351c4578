import struct

from hypothesis import given
from hypothesis import strategies as st

from fanfold_hotpath.reactions import search
from fanfold_server.graph import hidden_lists
from fanfold_server.graph.hidden_lists import NoList
from fanfold_server.graph.model import Hidden
from fanfold_server.infra.positions import TOP
from fanfold_server.reactions import encoding as reaction_lists

positions = st.integers(1, 120) | st.integers(TOP - 5, TOP - 1)
reactions = st.dictionaries(positions, st.sampled_from(["like", "12", "❤️"]))


@given(reactions, st.integers(1, 20), st.integers(40, 400), st.lists(positions, unique=True))
def test_any_head_of_a_reaction_list_is_right_or_says_that_it_does_not_know(made, cap, cut, asked):
    whole = reaction_lists.encode(sorted(made.items(), reverse=True), cap)

    found, unknown = search(whole[:cut], asked)

    assert found == {at: made[at] for at in asked if at in made and at not in unknown}
    assert not (unknown and len(made) <= cap and len(whole) <= cut)
    assert all(at < max(made) for at in unknown)


async def test_redis_finds_every_code_of_a_hidden_list_and_no_other(api, site):
    async def find(author):
        (found,) = await hidden_lists.search(api.parts.caches.redis, [(b"list", [author])])
        return found

    last = 2**31 - 1
    assert await find(1) is NoList.MISSING
    for codes in ([], [5], [2, 3, 6, 9, 20, 21, 23, 2 * last, 2 * last + 1]):
        await site.redis.set("list", hidden_lists.encode(struct.pack(f">{len(codes)}I", *codes)))

        for author in [*range(1, 14), last - 1, last]:
            expected = Hidden.of([code for code in codes if code >> 1 == author])
            assert await find(author) == expected

    await site.redis.set("list", hidden_lists.encode(bytes(4 * hidden_lists.MAX_CODES + 4)))
    assert await find(1) is NoList.UNUSABLE
