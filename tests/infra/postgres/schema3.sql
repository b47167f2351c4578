-- What release 0.1.0 stored for released_writes.py, from pg_dump. Its key signs nothing else.
DELETE FROM fanfold.installation;
DELETE FROM fanfold.flags;
DELETE FROM fanfold.clock;
INSERT INTO fanfold.changed_accounts (author, "position", forget_time) VALUES
    (5, 1885729697518583812, '2026-12-27 11:46:47.316738+00'),
    (6, 1885729699292774423, 'infinity');
INSERT INTO fanfold.clock (only_row, floor_ms, ticked_ms, watermark, lapses) VALUES
    (true, 1798371981906, 1798371981906, 1885729698983444494, '{}');
INSERT INTO fanfold.count_deltas (post, made_ms, delta, counter) VALUES
    (1885729697603518470, 1798371981633, 1, 'reply'),
    (1885729697642315783, 1798371981670, 1, 'repost'),
    (1885729697642315783, 1798371981841, 1, 'reaction:wow');
INSERT INTO fanfold.flags (only_row, celebrity_threshold, active_window_days, relief_threshold, relief_time) VALUES
    (true, NULL, NULL, NULL, '-infinity');
INSERT INTO fanfold.follow_requests (follower, followee, create_time) VALUES
    (4, 5, '2026-12-27 11:46:20.255815+00');
INSERT INTO fanfold.follows (follower, followee, create_time, affinity, close_friend, earned, earn_time, follower_id) VALUES
    (1, 3, '2026-12-27 11:46:20.126688+00', 0, false, NULL, NULL, 'ann'),
    (1, 2, '2026-12-27 11:46:20.077572+00', 3, true, 1, '2026-12-27 11:46:20.39086+00', 'ann'),
    (4, 3, '2026-12-27 11:46:20.15285+00', 0, false, 1.9999999, '2026-12-27 11:46:21.829503+00', 'bob');
INSERT INTO fanfold.hides (owner, target, create_time, kind) VALUES
    (4, 2, '2026-12-27 11:46:20.472452+00', 'mute'),
    (3, 7, '2026-12-27 11:46:21.88619+00', 'block');
INSERT INTO fanfold.installation (only_row, cache_namespace, token_key) VALUES
    (true, 'cb375712', '\x7b8e1ec6bca155c56bda0fefa1b7b0fcf50f46beda05dfa4f20e6cbf4beb5e78');
INSERT INTO fanfold.jobs ("position", run_at, finish_time, attempts, state, lane, kind, subject, progress, last_error, relay_at) VALUES
    (1885729697322500096, '-infinity', '2026-12-27 11:46:20.18269+00', 1, 'done', 'follow', 'follow', '{"target": 2, "user_id": "ann"}', NULL, NULL, '-infinity'),
    (1885729697416871937, '-infinity', '2026-12-27 11:46:20.244006+00', 1, 'done', 'follow', 'follow', '{"target": 3, "user_id": "ann"}', NULL, NULL, '-infinity'),
    (1885729697450426370, '-infinity', '2026-12-27 11:46:20.244006+00', 1, 'done', 'follow', 'follow', '{"target": 3, "user_id": "bob"}', NULL, NULL, '-infinity'),
    (1885729697480835075, '-infinity', '2026-12-27 11:46:20.244006+00', 1, 'done', 'follow', 'viewers', '{"user_ids": ["ann"]}', NULL, NULL, '-infinity'),
    (1885729697518583812, '-infinity', '2026-12-27 11:46:20.368211+00', 1, 'done', 'account', 'account', '{"author": 5, "user_id": "diary"}', NULL, NULL, '-infinity'),
    (1885729697642315783, '-infinity', '2026-12-27 11:46:20.438195+00', 1, 'done', 'small', 'post', '{"position": 1885729697642315783}', NULL, NULL, '-infinity'),
    (1885729697603518470, '-infinity', '2026-12-27 11:46:20.504873+00', 1, 'done', 'small', 'post', '{"position": 1885729697603518470}', NULL, NULL, '-infinity'),
    (1885729697664335880, '-infinity', '2026-12-27 11:46:20.504873+00', 1, 'done', 'small', 'post', '{"position": 1885729697664335880}', NULL, NULL, '-infinity'),
    (1885729697684258825, '-infinity', '2026-12-27 11:46:20.504873+00', 1, 'done', 'small', 'post', '{"position": 1885729697684258825}', NULL, NULL, '-infinity'),
    (1885729697713618954, '-infinity', '2026-12-27 11:46:20.566151+00', 1, 'done', 'reaction', 'reaction', '{"target": 2, "user_id": "ann", "position": 1885729697603518470}', NULL, NULL, '-infinity'),
    (1885729697793310731, '-infinity', '2026-12-27 11:46:20.566151+00', 1, 'done', 'follow', 'hides', '{"user_ids": ["bob"]}', NULL, NULL, '-infinity'),
    (1885729697836302348, '-infinity', '2026-12-27 11:46:20.622417+00', 1, 'done', 'small', 'post', '{"position": 1885729697836302348}', NULL, NULL, '-infinity'),
    (1885729697887682573, '-infinity', '2026-12-27 11:46:20.784078+00', 1, 'done', 'reaction', 'edit', '{"position": 1885729697603518470}', NULL, NULL, '-infinity'),
    (1885729698983444494, '-infinity', NULL, 0, 'pending', 'small', 'post', '{"position": 1885729698983444494}', NULL, NULL, '-infinity'),
    (1885729699012804623, '-infinity', NULL, 0, 'pending', 'small', 'post', '{"position": 1885729699012804623}', NULL, NULL, '-infinity'),
    (1885729699051601936, '-infinity', NULL, 0, 'pending', 'small', 'post', '{"position": 1885729699051601936}', NULL, NULL, '-infinity'),
    (1885729699080962065, '-infinity', NULL, 0, 'pending', 'small', 'edit', '{"position": 1885729697603518470}', NULL, NULL, '-infinity'),
    (1885729699197354002, '-infinity', NULL, 0, 'pending', 'small', 'post', '{"position": 1885729697684258825}', NULL, NULL, '-infinity'),
    (1885729699219374099, '-infinity', NULL, 0, 'pending', 'reaction', 'reaction', '{"target": 3, "user_id": "bob", "position": 1885729697642315783}', NULL, NULL, '-infinity'),
    (1885729699241394196, '-infinity', NULL, 0, 'pending', 'follow', 'follow', '{"target": 2, "user_id": "cat"}', NULL, NULL, '-infinity'),
    (1885729699262365717, '-infinity', NULL, 0, 'pending', 'follow', 'viewers', '{"user_ids": ["cat"]}', NULL, NULL, '-infinity'),
    (1885729699275997206, '-infinity', NULL, 0, 'pending', 'follow', 'hides', '{"user_ids": ["star", "cat"]}', NULL, NULL, '-infinity'),
    (1885729699292774423, '-infinity', NULL, 0, 'pending', 'account', 'account', '{"author": 6, "user_id": "leaver"}', NULL, NULL, '-infinity');
INSERT INTO fanfold.users (number, private, deleted, erased, user_id, features) OVERRIDING SYSTEM VALUE VALUES
    (1, false, false, false, 'ann', NULL),
    (2, false, false, false, 'bakery', NULL),
    (3, false, false, false, 'star', NULL),
    (4, false, false, false, 'bob', NULL),
    (5, true, false, false, 'diary', NULL),
    (7, false, false, false, 'cat', NULL),
    (6, false, true, false, 'leaver', NULL);
INSERT INTO fanfold.posts ("position", author, pulled, deleted, is_repost, answers, revision, reply_to, repost_of, edit_time, post_id, text, payload, attachments, counts, features) VALUES
    (1885729697642315783, 3, true, false, false, 0, 0, NULL, NULL, NULL, 'tour', 'Tour', '\x01', NULL, NULL, NULL),
    (1885729697664335880, 5, false, false, false, 0, 0, NULL, NULL, NULL, 'secret', 'Secret', '\x', NULL, NULL, NULL),
    (1885729697836302348, 6, false, false, false, 0, 0, NULL, NULL, NULL, 'farewell', 'Farewell', '\x', NULL, NULL, NULL),
    (1885729698983444494, 2, false, false, false, 0, 0, NULL, NULL, NULL, 'spelt', 'Spelt', '\x', NULL, NULL, NULL),
    (1885729699012804623, 2, false, false, false, 0, 0, 1885729697603518470, NULL, NULL, '8195a249-9e25-4a7b-b91d-d6f93e7b475e', 'Unnamed', '\x', NULL, NULL, NULL),
    (1885729699051601936, 4, false, false, true, 0, 0, NULL, 1885729697642315783, NULL, 'again', '', '\x', NULL, NULL, NULL),
    (1885729697603518470, 2, false, false, false, 0, 3, NULL, NULL, '2026-12-27 11:46:21.718+00', 'rye', 'Dark rye', '\x', '[{"url": "https://cdn.example/rye.jpg", "content_type": "image/jpeg"}]', '{"reaction:like": 1, "early:reaction": 1}', '{"quality": 0.5}'),
    (1885729697684258825, 2, false, true, false, 0, 0, NULL, NULL, NULL, 'typo', '', '\x', NULL, NULL, NULL);
INSERT INTO fanfold.pull_set (ordinal, author) VALUES
    (1, 3);
INSERT INTO fanfold.reactions (post, create_time, actor, kind) VALUES
    (1885729697603518470, '2026-12-27 11:46:20.421604+00', 1, 'like'),
    (1885729697642315783, '2026-12-27 11:46:21.840551+00', 4, 'wow');
INSERT INTO fanfold.redis_histories (history, behind_since, drop_from, seen_time) VALUES
    ('2869d0f5348c4365a1cdce2fd5ad3ce7cea69e99', NULL, NULL, '2026-12-27 11:46:19.878986+00');
INSERT INTO fanfold.requests ("position", actor, request_id, fingerprint, outcome) VALUES
    (1885729697322500096, 1, '0', '\x343f24174c7a2129f47eaef3a13952fb', NULL),
    (1885729697416871937, 1, '1', '\x35c6ce0b1850932ed9931402fb188101', NULL),
    (1885729697450426370, 4, '2', '\x35c6ce0b1850932ed9931402fb188101', NULL),
    (1885729697480835075, 1, '3', '\xc3f697376c7b6e626e4f7a273191a4ec', NULL),
    (1885729697518583812, 5, '4', '\x6fcc05986f819e48f6a3d9fceedd4d8a', NULL),
    (1885729697555283973, 4, '5', '\xc0918528c029039a941361978d60d098', 'requested'),
    (1885729697603518470, 2, '6', '\x17e86aa6174e51de84c24119de830f56', NULL),
    (1885729697642315783, 3, '7', '\x76a1190d0cc037f9807225f010f7c3fc', NULL),
    (1885729697664335880, 5, '8', '\x569f2ba8797643c785c4df0b8149f4ac', NULL),
    (1885729697684258825, 2, '9', '\x261d63bf633224b728c1ced5a4310d93', NULL),
    (1885729697713618954, 1, '10', '\x221d60cb983fa78cea690a01ee7745fa', NULL),
    (1885729697793310731, 4, '11', '\x63d744869a4c8e1d2569be42b6408cca', NULL),
    (1885729697836302348, 6, '12', '\xc0538c5a4d8a822f57f1d803b1152bc4', NULL),
    (1885729697887682573, 2, '13', '\xd2a4de6650a1cc049c6d52ad9af14698', NULL),
    (1885729698983444494, 2, '14', '\xfd21e2675f3e4508ebaceb9cb63732aa', NULL),
    (1885729699012804623, 2, '15', '\x788aa7bea08b62f96b5aff95b057fda1', NULL),
    (1885729699051601936, 4, '16', '\xf4eefde572fe4648293c235b2dea0f18', NULL),
    (1885729699080962065, 2, '17', '\x42c869856486e12052bdc64c0f9d6d5c', NULL),
    (1885729699197354002, 2, '18', '\xd3c9613abc05dea184f922caeeb63b8e', NULL),
    (1885729699219374099, 4, '19', '\x8a714e8e859dee7705a24afa7755018a', NULL),
    (1885729699241394196, 7, '20', '\x343f24174c7a2129f47eaef3a13952fb', NULL),
    (1885729699262365717, 7, '21', '\x33d52fad6a310105fc0f53e359f35139', NULL),
    (1885729699275997206, 3, '22', '\x79d09f4ce669c86b7504c111711429d1', NULL),
    (1885729699292774423, 6, '23', '\xe287d1707aae56669efdcec32117f4d6', NULL);
SELECT pg_catalog.setval('fanfold.position_sequence', 23, true);
SELECT pg_catalog.setval('fanfold.users_number_seq', 7, true);
