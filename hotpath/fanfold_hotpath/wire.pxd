# The numbers that feed.proto gives to what the builder reads and writes. They never change.

cdef enum:
    # Post
    TEXT = 3
    REPLY_TO_POST_ID = 5
    ATTACHMENTS = 8
    COUNTS = 10
    FEED_IDS = 12
    LABELS = 13
    # Attachment
    ALT_TEXT = 5
    # PostCounts
    REACTIONS = 1
    REACTIONS_BY_KIND = 5
    # An entry of a map
    KEY = 1
    VALUE = 2

    # User
    USER_PRIVATE = 2
    USER_FOLLOWING = 7
    # FollowState
    FOLLOWING = 1
    REQUESTED = 2
    NOT_FOLLOWING = 3

    # Include
    INCLUDE_USERS = 1
    INCLUDE_PARENT = 2
    INCLUDE_REPLY_PREVIEW = 3

    # FeedItem, and PostResult
    ITEM_POST = 1
    ITEM_CATCH_UP = 2
    ITEM_ORIGINAL = 3
    ITEM_REPOSTED_BY = 4
    ITEM_REACTION = 5
    ITEM_FEED_ID = 8
    ITEM_DEPTH = 12
    ITEM_PLACEHOLDER = 13
    ITEM_HIDDEN_REPLY = 14
    # GetPostResponse has these too.
    ITEM_PARENT = 9
    ITEM_REPLIES = 10
    ITEM_QUOTED = 11

    # Every reply that is a page
    ITEMS = 1
    NEXT_PAGE_TOKEN = 2
    USERS = 15
    # GetHomeFeedResponse and GetFeedResponse
    HOME_REFRESH_TOKEN = 3
    HOME_NOT_MODIFIED = 4
    HOME_MAY_REPEAT = 5
    HOME_DEGRADED = 6
    HOME_DEFERRED_OUTBOXES = 7
    # The replies of GetProfileFeed, ListReplies, GetThread and BatchGetPosts
    LIST_DEGRADED = 3
    # GetThreadResponse
    THREAD_ANCESTORS = 4
    THREAD_FOCUS = 5
    THREAD_MORE_ANCESTORS = 6

    # GetPostResponse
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
    INCLUDES_UNAVAILABLE = 9
