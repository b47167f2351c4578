"""The methods of both clients."""

from fanfold import _admin_calls as admin
from fanfold import _event_calls as events
from fanfold import _feed_calls as feeds
from fanfold import _moderation_calls as moderation
from fanfold import _mute_calls as mutes
from fanfold import _named_feed_calls as named
from fanfold import _notification_calls as notifications
from fanfold import _people_calls as people
from fanfold import _post_calls as posts
from fanfold import _ranking_calls as ranking
from fanfold import _thread_calls as threads
from fanfold import _transfer_calls as transfer
from fanfold import _upload_calls as uploads
from fanfold._method_kinds import Paged, Rpc, Streamed, Watched
from fanfold._paging import (
    feed_items,
    follow_edges,
    hidden_accounts,
    listed_authors,
    listed_feeds,
    listed_reactions,
    logged_impressions,
    muted_keywords,
    notification_groups,
    review_items,
)
from fanfold._watching import new_posts, whole_reply


class Methods:
    create_post = Rpc(posts.create_post)
    edit_post = Rpc(posts.edit_post)
    delete_post = Rpc(posts.delete_post)
    undo_repost = Rpc(posts.undo_repost)
    get_post = Rpc(posts.get_post)
    batch_get_posts = Rpc(posts.batch_get_posts)
    react = Rpc(posts.react)
    unreact = Rpc(posts.unreact)
    list_reactions = Rpc(posts.list_reactions)

    list_replies = Rpc(threads.list_replies)
    get_thread = Rpc(threads.get_thread)
    hide_reply = Rpc(threads.hide_reply)

    create_upload = Rpc(uploads.create_upload)
    complete_upload = Rpc(uploads.complete_upload)
    get_upload = Rpc(uploads.get_upload)

    follow = Rpc(people.follow)
    unfollow = Rpc(people.unfollow)
    update_follow = Rpc(people.update_follow)
    remove_follower = Rpc(people.remove_follower)
    approve_follow_request = Rpc(people.approve_follow_request)
    reject_follow_request = Rpc(people.reject_follow_request)
    block = Rpc(people.block)
    unblock = Rpc(people.unblock)
    list_followers = Rpc(people.list_followers)
    list_follows = Rpc(people.list_follows)
    list_follow_requests = Rpc(people.list_follow_requests)
    list_blocks = Rpc(people.list_blocks)
    get_relationship = Rpc(people.get_relationship)
    get_user = Rpc(people.get_user)
    batch_get_users = Rpc(people.batch_get_users)
    update_user = Rpc(people.update_user)
    delete_user = Rpc(people.delete_user)

    mute = Rpc(mutes.mute)
    unmute = Rpc(mutes.unmute)
    list_mutes = Rpc(mutes.list_mutes)
    mute_keyword = Rpc(mutes.mute_keyword)
    unmute_keyword = Rpc(mutes.unmute_keyword)
    list_muted_keywords = Rpc(mutes.list_muted_keywords)

    create_feed = Rpc(named.create_feed)
    get_feed_info = Rpc(named.get_feed_info)
    update_feed = Rpc(named.update_feed)
    delete_feed = Rpc(named.delete_feed)
    list_feeds = Rpc(named.list_feeds)
    list_followed_feeds = Rpc(named.list_followed_feeds)
    add_to_feed = Rpc(named.add_to_feed)
    remove_from_feed = Rpc(named.remove_from_feed)
    list_feed_authors = Rpc(named.list_feed_authors)

    get_home_feed = Rpc(feeds.get_home_feed)
    batch_get_home_feeds = Rpc(feeds.batch_get_home_feeds)
    get_profile_feed = Rpc(feeds.get_profile_feed)
    get_feed = Rpc(feeds.get_feed)
    count_new_posts = Rpc(feeds.count_new_posts)
    watch_home_feed = Watched(feeds.watch_home_feed, new_posts)

    list_notifications = Rpc(notifications.list_notifications)
    mark_notifications_read = Rpc(notifications.mark_notifications_read)
    count_unread_notifications = Rpc(notifications.count_unread_notifications)
    watch_unread_notifications = Watched(notifications.watch_unread_notifications, whole_reply)

    list_events = Rpc(events.list_events)
    watch_events = Watched(events.watch_events, whole_reply)

    record_impressions = Rpc(ranking.record_impressions)
    set_features = Rpc(ranking.set_features)
    export_impressions = Rpc(ranking.export_impressions)

    moderate = Rpc(moderation.moderate)
    get_moderation = Rpc(moderation.get_moderation)
    list_moderations = Rpc(moderation.list_moderations)
    review_posts = Rpc(moderation.review_posts)
    take_down_post = Rpc(moderation.take_down_post)

    get_status = Rpc(admin.get_status)
    update_flags = Rpc(admin.update_flags)
    list_set_aside_jobs = Rpc(admin.list_set_aside_jobs)
    retry_jobs = Rpc(admin.retry_jobs)
    verify_feeds = Rpc(admin.verify_feeds)
    warm_feeds = Rpc(admin.warm_feeds)
    wait_for_fanout = Rpc(admin.wait_for_fanout)
    reset = Rpc(admin.reset)

    batch_write = Rpc(transfer.batch_write)
    import_records = Rpc(transfer.import_records)
    export_records = Rpc(transfer.export_records)
    export_snapshot = Streamed(transfer.export_snapshot)
    list_deferred_writes = Rpc(transfer.list_deferred_writes)

    iter_home_feed = Paged(feeds.get_home_feed, feed_items)
    iter_profile_feed = Paged(feeds.get_profile_feed, feed_items)
    iter_feed = Paged(feeds.get_feed, feed_items)
    iter_replies = Paged(threads.list_replies, feed_items)
    iter_thread = Paged(threads.get_thread, feed_items)
    iter_reactions = Paged(posts.list_reactions, listed_reactions)
    iter_followers = Paged(people.list_followers, follow_edges)
    iter_follows = Paged(people.list_follows, follow_edges)
    iter_follow_requests = Paged(people.list_follow_requests, follow_edges)
    iter_blocks = Paged(people.list_blocks, hidden_accounts)
    iter_mutes = Paged(mutes.list_mutes, hidden_accounts)
    iter_muted_keywords = Paged(mutes.list_muted_keywords, muted_keywords)
    iter_feeds = Paged(named.list_feeds, listed_feeds)
    iter_followed_feeds = Paged(named.list_followed_feeds, listed_feeds)
    iter_feed_authors = Paged(named.list_feed_authors, listed_authors)
    iter_notifications = Paged(notifications.list_notifications, notification_groups)
    iter_moderations = Paged(moderation.list_moderations, review_items)
    iter_review_posts = Paged(moderation.review_posts, review_items)
    iter_impressions = Paged(ranking.export_impressions, logged_impressions)
    iter_records = Paged(transfer.export_records, transfer.exported_records)
    iter_deferred_writes = Paged(transfer.list_deferred_writes, transfer.deferred_writes)
