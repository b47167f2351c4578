# The numbers that feed.proto gives to what the builder reads and writes. They never change.

cdef enum:
    # Post
    TEXT = 3
    REPLY_TO_POST_ID = 5
    ATTACHMENTS = 8
    FEED_IDS = 12
    LABELS = 13
    # Attachment
    ALT_TEXT = 5

    # FeedItem
    ITEM_POST = 1
    ITEM_CATCH_UP = 2
    ITEM_ORIGINAL = 3
    ITEM_REPOSTED_BY = 4
    ITEM_REACTION = 5
    ITEM_FEED_ID = 8

    # Every reply that is a page
    ITEMS = 1
    NEXT_PAGE_TOKEN = 2
    # GetHomeFeedResponse and GetFeedResponse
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
