"""Settings. Each is a FANFOLD_* variable and a key in a TOML file; flags beat both."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.queues import Queue

DEFAULT_ADDRESS = "127.0.0.1:50051"
DEFAULT_SCHEMA = "fanfold"
DEFAULT_REDIS_PREFIX = "ff:"


def _host_and_port(address: str) -> str:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) <= 65535):
        raise ValueError("expected HOST:PORT")
    return address


def _origin(given: str) -> str:
    """Spells it as a browser does, since origins are compared as text."""
    origin = given.lower().removesuffix("/")
    if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d+)?", origin):
        raise ValueError("expected origins such as https://app.example.com, with no path")
    return re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", origin)


def _split_at_commas(value: object) -> object:
    if not isinstance(value, str):
        return value
    # Commas alone stay as one bad secret, so that a slip cannot turn auth off.
    return [part.strip() for part in value.split(",") if part.strip()] or [value]


# A list in TOML, or one string with commas.
_Secrets = Annotated[tuple[SecretStr, ...], NoDecode, BeforeValidator(_split_at_commas)]
_Address = Annotated[str, AfterValidator(_host_and_port)]
_Origin = Annotated[str, AfterValidator(_origin)]
_Weight = Annotated[float, Field(ge=0, le=1e6)]
_HTTP_URL = r"^https?://[^/?#\s@]+(/[^?#\s]*)?$"
_TOPIC = r"^[a-zA-Z0-9][a-zA-Z0-9._-]{0,199}$"
_ReactionKind = Annotated[str, Field(pattern=r"^[^\s,\p{Cc}]{1,32}$")]


class Settings(BaseSettings):
    """scripts/reference.py copies the descriptions into docs/reference.md, in this order."""

    model_config = SettingsConfigDict(
        env_prefix="FANFOLD_",
        env_ignore_empty=True,
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )

    address: str = Field(DEFAULT_ADDRESS, description="Where the client commands connect.")
    listen: _Address = Field(
        DEFAULT_ADDRESS,
        description="Where `serve` listens. Port 0 takes a free port, and prints it.",
    )
    http_listen: _Address | None = Field(
        None, description="Where `serve` also serves the API over HTTP. If unset, it does not."
    )
    http_origins: Annotated[tuple[_Origin, ...], NoDecode, BeforeValidator(_split_at_commas)] = (
        Field(
            (),
            description="The sites whose pages may call over HTTP, such as "
            "`https://app.example.com`. With keys or JWTs, `*` allows any.",
        )
    )
    http_request_seconds: float = Field(
        10,
        gt=0,
        le=3_600,
        description="An HTTP request must arrive within this time, plus 1 s for each 64 KiB.",
    )
    postgres_url: SecretStr | None = Field(
        None,
        description="The `postgresql://` URL of a UTF8 database. If unset, an embedded Postgres "
        "starts.",
    )
    redis_url: SecretStr | None = Field(
        None, description="One Redis, a cluster or Sentinels. If unset, an embedded Redis starts."
    )
    post_redis_url: SecretStr | None = Field(
        None, description="A second Redis, for cached posts. If unset, they go in the first."
    )
    postgres_schema: str = Field(
        DEFAULT_SCHEMA,
        pattern=r"^[a-z_][a-z0-9_]{0,62}$",
        description="The schema for Fanfold's tables: up to 63 of `a-z`, `0-9` and `_`, with no "
        "digit first.",
    )
    postgres_prepares: bool = Field(
        True, description="Keep prepared statements. Turn it off behind a pooler that loses them."
    )
    # No brace, which would be a hash tag, and nothing that a pattern for SCAN gives a meaning.
    redis_prefix: str = Field(
        DEFAULT_REDIS_PREFIX,
        pattern=r"^[a-zA-Z0-9_.:/-]{1,64}$",
        description="The start of every Redis key: up to 64 letters, digits and `_.:/-`.",
    )
    embedded: bool = Field(
        True, description="If false (`--no-embedded`), a missing URL is an error."
    )
    data_dir: Path = Field(
        platformdirs.user_data_path("fanfold"),
        description="The embedded servers' data, sockets and logs: `~/.local/share/fanfold` if "
        "unset.",
    )
    bin_dir: Path | None = Field(
        None,
        description="A folder with `initdb`, `postgres` and `redis-server`. If unset, they are "
        "fetched.",
    )
    embedded_redis_mb: int = Field(2048, ge=16, description="The embedded Redis's `maxmemory`.")
    processes: int = Field(
        1,
        ge=1,
        le=256,
        description="Server processes on the one port. Each has its own pools, caches and workers.",
    )
    run_workers: bool = Field(True, description="If false (`--no-workers`), `serve` runs no jobs.")
    worker_lanes: Annotated[tuple[Queue, ...], NoDecode, BeforeValidator(_split_at_commas)] = Field(
        (), description="The queues that this process works on (`--lanes`). If unset, all of them."
    )

    kafka_servers: Annotated[tuple[_Address, ...], NoDecode, BeforeValidator(_split_at_commas)] = (
        Field(
            (), description="Some brokers, as `HOST:PORT`. If set, Kafka hands jobs to the workers."
        )
    )
    kafka_prefix: str = Field(
        "fanfold", pattern=_TOPIC, description="The start of topic and consumer group names."
    )
    kafka_partitions: int = Field(
        12,
        ge=1,
        le=1_000,
        description="Partitions in a new topic, and so the most workers that can share a queue.",
    )
    kafka_resend_seconds: float = Field(
        60,
        gt=0,
        le=86_400,
        description="An unclaimed job is sent again after this time plus its age, at most ten "
        "times this.",
    )
    kafka_tls: bool = Field(False, description="Use TLS, and trust the system's CAs.")
    kafka_ca_file: Path | None = Field(None, description="Use TLS, and trust this CA.")
    kafka_username: str | None = Field(None, description="The SASL user name.")
    kafka_password: SecretStr | None = Field(None, description="The SASL password.")
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = Field(
        "PLAIN", description="The SASL mechanism."
    )
    bucket_events_topic: str | None = Field(
        None,
        pattern=_TOPIC,
        description="A Kafka topic from which `serve` reads the upload bucket's events.",
    )

    relief_jobs: int = Field(
        10_000,
        ge=0,
        le=1_000_000,
        description="Backpressure starts above this many waiting jobs. 0 turns it off.",
    )
    relief_lag_seconds: float = Field(
        5,
        gt=0,
        le=86_400,
        description="It also starts above this lag, and waits this long between steps.",
    )
    relief_min_followers: int = Field(
        5_000,
        ge=1,
        le=2**31 - 1,
        description="It lowers the celebrity threshold no further than this.",
    )
    relief_calm_seconds: float = Field(
        60, ge=0, le=86_400, description="It lasts at least this long after its last step."
    )

    metrics_listen: _Address | None = Field(
        None,
        description="The `HOST:PORT` on which a server or worker serves `/metrics`, with no auth.",
    )
    otlp_endpoint: str | None = Field(
        None,
        pattern=_HTTP_URL,
        description="An OpenTelemetry collector's gRPC address, as an http or https URL.",
    )
    trace_share: float = Field(
        0.01, ge=0, le=1, description="The share of untraced calls that start a trace."
    )

    read_keys: _Secrets = Field(
        (), description="API keys that can read any user's feeds, posts and follows."
    )
    write_keys: _Secrets = Field((), description="API keys that can write as any user.")
    admin_keys: _Secrets = Field((), description="API keys that can call `AdminService`.")
    jwt_secrets: _Secrets = Field(
        (), description="HS256 secrets, of 32 bytes or more, that verify end users' JWTs."
    )
    jwt_keys_file: Path | None = Field(
        None,
        description="Public keys that verify JWTs: a JWKS, or any number of PEM keys or "
        "certificates.",
    )
    jwt_keys_url: str | None = Field(
        None,
        pattern=r"^https?://[^/?#\s@]+([/?]\S*)?$",
        description="The URL of a JWKS. It must be https, unless on loopback, and must not "
        "redirect.",
    )
    jwt_issuer: str | None = Field(
        None, description="The `iss` that a JWT must have. If unset, any will do."
    )
    jwt_audience: str | None = Field(
        None, description="The `aud` that a JWT must have. If unset, a JWT that has one is refused."
    )
    tls_cert_file: Path | None = Field(
        None, description="The server's PEM certificate, followed by any intermediate ones."
    )
    tls_key_file: Path | None = Field(None, description="The server's PEM key, with no passphrase.")
    tls_client_ca_file: Path | None = Field(
        None, description="Turns on mutual TLS: a client needs a certificate from one of these CAs."
    )
    insecure: bool = Field(False, description="Allow a non-loopback address with no auth.")

    token: SecretStr | None = Field(None, description="The API key or JWT to send.")
    use_tls: bool | None = Field(
        None,
        description="Connect with TLS. If unset, TLS is on when one of the files below is set.",
    )
    server_ca_file: Path | None = Field(
        None, description="The CAs to trust, as PEM. If unset, the public ones."
    )
    server_name: str | None = Field(
        None,
        description="The name to expect in the server's certificate, if not the address's host.",
    )
    client_cert_file: Path | None = Field(None, description="A PEM certificate, for mutual TLS.")
    client_key_file: Path | None = Field(
        None, description="The client's PEM key, with no passphrase."
    )

    celebrity_threshold: int = Field(
        25_000,
        ge=1,
        le=2**31 - 1,
        description="From this many followers up, an author's new posts are pulled.",
    )
    max_follows: int = Field(
        10_000,
        ge=1,
        le=1_000_000,
        description="The most follows and requests that one user may make. Imports are exempt.",
    )
    max_owned_feeds: int = Field(
        10_000, ge=1, le=1_000_000, description="The most feeds that one user may own."
    )
    max_list_authors: int = Field(
        5_000, ge=1, le=1_000_000, description="The most authors in one list."
    )
    max_collection_posts: int = Field(
        100_000, ge=1, le=10_000_000, description="The most posts in one collection."
    )
    max_muted_keywords: int = Field(
        1_000, ge=1, le=10_000, description="The most keywords that one user may mute."
    )
    fanout_chunk: int = Field(
        1_000,
        ge=1,
        le=100_000,
        description="Followers in one resumable step of fan-out. Larger authors use the queue "
        "`large`.",
    )
    timeline_cap: int = Field(
        800, ge=2, le=10_000, description="Entries in a timeline. Older pages come from Postgres."
    )
    timeline_layout: Literal["zset", "packed"] = Field(
        "packed",
        description="A string or a sorted set, which takes five times the memory and is slower to "
        "read. It is safe to switch at any time: timelines are then rebuilt.",
    )
    timeline_expiry_days: float = Field(
        30,
        gt=0,
        le=3650,
        description="A timeline that is not read for this long is dropped. Reads renew it about "
        "hourly.",
    )
    outbox_cap: int = Field(
        200,
        ge=1,
        le=10_000,
        description="Entries cached of an outbox, profile, group, collection or post's replies.",
    )
    max_outboxes: int = Field(
        30, ge=1, le=500, description="The most outboxes that one read fetches."
    )
    page_size: int = Field(
        20, ge=1, le=1_000, description="Items in a page, when the request gives 0."
    )
    max_page_size: int = Field(
        100, ge=1, le=1_000, description="A request for a larger page gets this many items."
    )
    refresh_memory: int = Field(
        256,
        ge=1,
        le=1_024,
        description="Recent posts that a refresh token can list, at 11 characters each. Beyond "
        "that, replies say `may_repeat`.",
    )
    refresh_rate: float = Field(
        1,
        ge=0,
        description="Refreshes a second for one reader, over all servers. Later pages are free. 0 "
        "turns the limit off.",
    )
    refresh_burst: int = Field(
        10, ge=1, le=10_000, description="Refreshes that a reader can save up."
    )
    repost_memory: int = Field(
        40,
        ge=1,
        le=200,
        description="Reposted posts that a token remembers, at 11 characters each, so as not to "
        "repeat them.",
    )
    reaction_kinds: Annotated[
        tuple[_ReactionKind, ...], NoDecode, BeforeValidator(_split_at_commas)
    ] = Field(
        ("like", "love", "laugh", "wow", "sad", "angry"),
        min_length=1,
        max_length=32,
        description="Up to 32 names of up to 32 characters, with no space or comma. The first is "
        "the default. Removing a kind keeps its stored reactions.",
    )
    affinity_half_life_days: float = Field(
        14, gt=0, le=3650, description="The time in which earned affinity halves."
    )
    deferred_write_days: float = Field(
        30,
        gt=0,
        le=3650,
        description="How long a versioned write waits for a missing post before it is dropped.",
    )
    max_watchers: int = Field(
        10_000,
        ge=0,
        description="The most streams that watch a home feed or a badge, in one process.",
    )
    watch_seconds: float = Field(
        1, gt=0, le=60, description="How often a process looks for news for those watchers."
    )
    slow_watcher_seconds: float = Field(
        10,
        gt=0,
        description="A watch or an export ends when its caller stops reading for this long.",
    )

    event_retention_days: float = Field(7, gt=0, le=3650, description="How long events are kept.")
    notification_retention_days: float = Field(
        90, gt=0, le=3650, description="How long notifications are kept, read or not."
    )
    webhook_url: SecretStr | None = Field(
        None, description="The http or https URL to which workers post events."
    )
    webhook_secrets: _Secrets = Field(
        (),
        description="Secrets that each sign those requests: `whsec_`, then 24 or more random bytes "
        "in base64.",
    )
    webhook_event_types: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_at_commas)] = (
        Field((), description="The types to post, such as `POST_CREATED`. If unset, all of them.")
    )
    webhook_batch_size: int = Field(
        100, ge=1, le=1_000, description="The most events in one request."
    )
    webhook_timeout_seconds: float = Field(
        15, gt=0, le=300, description="How long the webhook has to answer."
    )
    events_topic: str | None = Field(
        None,
        pattern=_TOPIC,
        description="A Kafka topic to which workers write every event. It needs `kafka_servers`.",
    )

    rank_candidates: int = Field(
        500, ge=1, le=1_000, description="How many of the newest posts a ranked scroll scores."
    )
    rank_shortlist: int = Field(
        60,
        ge=1,
        le=1_000,
        description="How many of the best are scored with their latest counts: at least a page.",
    )
    rank_half_life_hours: float = Field(
        6, ge=1e-6, le=1e6, description="The age that costs a post one point."
    )
    rank_engagement_weight: _Weight = Field(
        0.5, description="Points for each doubling of engagement."
    )
    rank_reaction_worth: _Weight = Field(
        1, description="Engagement from a person who only reacted."
    )
    rank_reply_worth: _Weight = Field(3, description="Engagement from a person who replied.")
    rank_repost_worth: _Weight = Field(
        2, description="Engagement from a person who reposted or quoted, and did not reply."
    )
    rank_late_share: float = Field(
        0.25,
        ge=0,
        le=1,
        description="The share of that engagement which counts after a post's first hour.",
    )
    rank_affinity_weight: _Weight = Field(0.5, description="Points for each doubling of affinity.")
    rank_close_friend_boost: _Weight = Field(2, description="Points for a close friend's post.")
    rank_seen_penalty: _Weight = Field(
        4, description="Points that a post loses once the reader has seen it."
    )
    rank_author_share: float = Field(
        0.15,
        gt=0,
        le=1,
        description="The share of a page that one author may take, while others have posts.",
    )
    ranked_scroll_seconds: float = Field(
        300,
        gt=0,
        le=86_400,
        description="How long a ranked scroll's order is kept after each page.",
    )
    popular_seconds: float = Field(
        10,
        gt=0,
        le=3_600,
        description="How often the ranking of a feed that is read in popular order is made again.",
    )
    impression_cap: int = Field(
        1_000, ge=1, le=10_000, description="Posts in one reader's impression log."
    )

    ranker_address: _Address | None = Field(
        None, description="The `HOST:PORT` of a `RankerService`."
    )
    ranker_deadline_ms: float = Field(
        40, gt=0, le=60_000, description="How long the ranker has to answer."
    )
    ranker_candidates: int = Field(
        40, ge=1, le=1_000, description="How many posts of the shortlist the ranker is sent."
    )
    ranker_fallback: Literal["chronological", "stage1"] = Field(
        "chronological", description="The order of a scroll when the ranker fails."
    )
    ranker_like_weight: _Weight = Field(
        1, description="The weight of the predicted chance of a like."
    )
    ranker_reply_weight: _Weight = Field(
        3, description="The weight of the predicted chance of a reply."
    )
    ranker_dwell_weight: _Weight = Field(
        0.5, description="The weight of the predicted chance of a dwell."
    )
    ads_address: _Address | None = Field(None, description="The `HOST:PORT` of an `AdService`.")
    ads_deadline_ms: float = Field(
        40, gt=0, le=60_000, description="How long the ad service has, from the start of the read."
    )
    ad_slots: Annotated[
        tuple[Annotated[int, Field(ge=1)], ...], NoDecode, BeforeValidator(_split_at_commas)
    ] = Field(
        (3, 11),
        min_length=1,
        max_length=10,
        description="The places in a page that ads take, counted from 1.",
    )
    services_ca_file: Path | None = Field(
        None,
        description="If set, the ranker and the ad service are called over TLS, trusting these PEM "
        "CAs.",
    )
    breaker_failures: int = Field(
        5, ge=1, description="Failures in a row that stop the calls to either service."
    )
    breaker_seconds: float = Field(
        2, gt=0, le=3600, description="The pause before one call tries that service again."
    )

    s3_bucket: str | None = Field(
        None,
        pattern=r"^[a-zA-Z0-9_.-]{3,255}$",
        description="The bucket for uploads. Setting it turns media on.",
    )
    s3_endpoint: str | None = Field(
        None, pattern=_HTTP_URL, description="The URL of an S3 store other than Amazon's."
    )
    s3_public_endpoint: str | None = Field(
        None,
        pattern=_HTTP_URL,
        description="The store's URL as users and the moderation hook reach it, if that differs.",
    )
    s3_region: str = Field(
        "us-east-1", pattern=r"^[a-zA-Z0-9-]+$", description="The bucket's region."
    )
    s3_access_key: SecretStr | None = Field(
        None, description="The ID of an access key. If unset, boto3 looks for credentials."
    )
    s3_secret_key: SecretStr | None = Field(None, description="That key's secret.")
    cdn_url: str | None = Field(
        None,
        pattern=_HTTP_URL,
        description="The start of every served file's URL: at most 200 bytes. A bucket needs it.",
    )
    bucket_events_listen: _Address | None = Field(
        None, description="The `HOST:PORT` on which `serve` takes the bucket's events."
    )
    bucket_events_keys: _Secrets = Field(
        (), description="Bearer tokens for those events, of 32 characters or more."
    )
    moderation_url: SecretStr | None = Field(
        None, description="The hook that allows or refuses each file."
    )
    moderation_token: SecretStr | None = Field(
        None, description="A bearer token to send to the hook."
    )
    moderation_timeout_seconds: float = Field(
        30, gt=0, le=3600, description="How long the hook has to answer."
    )
    # One PUT takes at most 5 GB.
    max_image_mb: int = Field(64, ge=1, le=4_096, description="The largest image, in MiB.")
    max_video_mb: int = Field(
        512, ge=0, le=4_096, description="The largest video, in MiB. 0 turns video off."
    )
    max_image_pixels: int = Field(
        64_000_000,
        ge=1,
        le=250_000_000,
        description="The most pixels, over all frames. A still JPEG, HEIC or AVIF may have four "
        "times as many.",
    )
    max_video_seconds: float = Field(300, gt=0, le=7_200, description="The longest video.")
    max_unattached_uploads: int = Field(
        100,
        ge=1,
        le=100_000,
        description="The most uploads, failed ones apart, that a user may have outside posts.",
    )
    upload_url_seconds: int = Field(
        900,
        ge=1,
        le=3600,
        description="The life of a presigned URL. An upload fails if no file comes in twice this "
        "time.",
    )
    upload_keep_hours: float = Field(
        24,
        ge=3,
        le=8_760,
        description="How long an upload has to be processed and attached to a post.",
    )
    media_checks: int = Field(
        2, ge=0, le=64, description="Images and posters that this process works on at once."
    )
    media_transcodes: int = Field(
        1, ge=0, le=64, description="Videos that this process transcodes at once."
    )
    media_timeout_seconds: float = Field(
        900, gt=0, le=86_400, description="The longest run of a decoder."
    )
    video_preset: Literal["ultrafast", "superfast", "veryfast", "fast", "medium"] = Field(
        "veryfast", description="x264's preset. Faster ones make larger files."
    )
    ffmpeg_dir: Path | None = Field(
        None, description="A folder with `ffmpeg` and `ffprobe`, if they are not on the `PATH`."
    )

    exact_follows: int = Field(
        256,
        ge=0,
        description="Above this many follows, a viewer record holds a Bloom filter. Above this "
        "many blocks and mutes, those get their own key.",
    )
    bloom_error_rate: float = Field(
        0.01,
        ge=1e-9,
        lt=1,
        description="That filter's rate of false positives. They cost a check, and never show.",
    )
    reaction_cap: int = Field(
        500,
        ge=1,
        le=10_000,
        description="How many of a reader's reactions are cached. Older ones come from Postgres.",
    )
    outbox_cache_seconds: float = Field(
        0.5,
        ge=0,
        le=60,
        description="How long a process keeps an outbox. The watermark trails by as much.",
    )
    post_lru_seconds: float = Field(
        5,
        ge=0,
        le=3600,
        description="How long a process keeps a post, and so how long it may miss a delete or an "
        "edit.",
    )
    post_lru_mb: int = Field(
        64,
        ge=1,
        description="The size of that cache. Ranking can add a half, and cached users a quarter.",
    )
    hot_post_rate: float = Field(
        100, gt=0, description="Reads a second, in one process, that make a post hot."
    )
    hot_post_salts: int = Field(16, ge=1, le=256, description="Copies of a hot post in Redis.")

    rebuild_budget: int = Field(
        16,
        ge=1,
        le=1_000,
        description="The concurrency limit: how many rebuilds and feed queries Postgres gets at "
        "once, over all servers.",
    )
    rebuild_wait_seconds: float = Field(
        1, gt=0, description="How long a read waits for one of those, before it degrades or fails."
    )
    lease_seconds: float = Field(
        5,
        gt=0,
        description="How long a dead process can hold a job, a cache fill or event delivery.",
    )
    poll_seconds: float = Field(
        0.1,
        gt=0,
        le=10,
        description="How often a process polls Postgres for jobs and the cluster state.",
    )
    job_attempts: int = Field(
        8,
        ge=1,
        description="Failures, or deaths of its worker, that dead-letter a job. Outages do not "
        "count.",
    )
    postgres_connections: int = Field(
        10,
        ge=1,
        description="The size of each of three pools. A server opens at most three times this, "
        "plus `rebuild_budget`, plus 5 (6 with Kafka), plus 2 if events are delivered, plus 1 for "
        "each of up to 2 exports.",
    )
    postgres_timeout_seconds: float = Field(
        10, gt=0, description="The longest wait for a connection or a statement."
    )
    redis_timeout_seconds: float | None = Field(
        None,
        gt=0,
        description="A Redis node that is silent for this long counts as down, at most a quarter "
        "later. If unset, 1, or 0.2 with a cluster or Sentinels.",
    )
    overload_seconds: float = Field(
        1,
        ge=0,
        description="How long calls must queue for over 0.25 s before the server sheds load. 0 "
        "turns all shedding off.",
    )
    max_calls: int = Field(
        2_000,
        ge=1,
        description="The most calls under way in one process. A batch counts as all of its reads.",
    )
    max_queued_calls: int = Field(
        1_000,
        ge=1,
        le=1_000_000,
        description="The most calls that wait for their turn on each port. gRPC drops the rest, "
        "and HTTP refuses them.",
    )
    drain_seconds: float = Field(
        5, ge=0, description="After SIGTERM, the longest that a server goes on taking calls."
    )
    connection_age_seconds: float = Field(
        0,
        ge=0,
        le=86_400,
        description="If not 0, clients reconnect after about this long, and so find new servers. "
        "Calls under way go on.",
    )

    def max_upload_bytes(self, content_type: str) -> int:
        return (self.max_video_mb if content_type.startswith("video/") else self.max_image_mb) << 20


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags that are not None win over variables, and variables over the file."""
    path = config or os.environ.get("FANFOLD_CONFIG")
    try:
        from_file = tomllib.loads(Path(path).read_text("utf-8-sig")) if path else {}
    except (OSError, ValueError) as error:
        raise SetupError(f"cannot read the settings in {path}: {error}") from None
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**{**from_file, **EnvSettingsSource(Settings)(), **given})
    except ValidationError as error:
        problems = (f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
        raise SetupError(f"bad setting {'; '.join(problems)}") from None
