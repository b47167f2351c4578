# The numbers that feed.proto gives to what the builder writes. Released numbers never change.

cdef enum:
    # FeedItem
    ITEM_POST = 1
    ITEM_CATCH_UP = 2
    ITEM_ORIGINAL = 3
    ITEM_REPOSTED_BY = 4
    ITEM_REACTION = 5

    # Every reply that is a page
    ITEMS = 1
    NEXT_PAGE_TOKEN = 2
    # GetHomeFeedResponse
    HOME_REFRESH_TOKEN = 3
    HOME_NOT_MODIFIED = 4
    HOME_MAY_REPEAT = 5
    HOME_DEGRADED = 6
    HOME_DEFERRED_OUTBOXES = 7
    # GetProfileFeedResponse and ListRepliesResponse
    LIST_DEGRADED = 3

    # GetPostResponse
    POST_POST = 1
    POST_ORIGINAL = 2
    POST_REACTION = 3
    POST_DEGRADED = 4

    # DegradedReason
    TIMELINE_UNAVAILABLE = 1
    OUTBOX_UNAVAILABLE = 2
    PAGE_CUT_SHORT = 3
    REACTIONS_UNKNOWN = 4
    RANKER_UNAVAILABLE = 5
    RANKING_UNAVAILABLE = 6
    RANKING_EXPIRED = 7
