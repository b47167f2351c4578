"""Settings. Each is a FANFOLD_* variable and a key in a TOML file; flags beat both."""

import os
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


def _split_at_commas(value: object) -> object:
    if not isinstance(value, str):
        return value
    # Commas alone stay as one bad secret, so that a slip cannot turn auth off.
    return [part.strip() for part in value.split(",") if part.strip()] or [value]


# A list in TOML, or one string with commas.
_Secrets = Annotated[tuple[SecretStr, ...], NoDecode, BeforeValidator(_split_at_commas)]
_Address = Annotated[str, AfterValidator(_host_and_port)]
_Weight = Annotated[float, Field(ge=0, le=1e6)]
_HTTP_URL = r"^https?://[^/?#\s@]+(/[^?#\s]*)?$"
_TOPIC = r"^[a-zA-Z0-9][a-zA-Z0-9._-]{0,199}$"
_ReactionKind = Annotated[str, Field(pattern=r"^[^\s,\p{Cc}]{1,32}$")]


class Settings(BaseSettings):
    """docs/settings.md describes each of these."""

    model_config = SettingsConfigDict(
        env_prefix="FANFOLD_",
        env_ignore_empty=True,
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )

    address: str = DEFAULT_ADDRESS
    listen: _Address = DEFAULT_ADDRESS
    postgres_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    post_redis_url: SecretStr | None = None
    postgres_schema: str = Field(DEFAULT_SCHEMA, pattern=r"^[a-z_][a-z0-9_]{0,62}$")
    postgres_prepares: bool = True
    # No brace, which would be a hash tag, and nothing that a pattern for SCAN gives a meaning.
    redis_prefix: str = Field(DEFAULT_REDIS_PREFIX, pattern=r"^[a-zA-Z0-9_.:/-]{1,64}$")
    embedded: bool = True
    data_dir: Path = platformdirs.user_data_path("fanfold")
    bin_dir: Path | None = None
    embedded_redis_mb: int = Field(2048, ge=16)
    processes: int = Field(1, ge=1, le=256)
    run_workers: bool = True
    worker_lanes: Annotated[tuple[Queue, ...], NoDecode, BeforeValidator(_split_at_commas)] = ()

    kafka_servers: Annotated[tuple[_Address, ...], NoDecode, BeforeValidator(_split_at_commas)] = ()
    kafka_prefix: str = Field("fanfold", pattern=_TOPIC)
    kafka_partitions: int = Field(12, ge=1, le=1_000)
    kafka_resend_seconds: float = Field(60, gt=0, le=86_400)
    kafka_tls: bool = False
    kafka_ca_file: Path | None = None
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    bucket_events_topic: str | None = Field(None, pattern=_TOPIC)

    relief_jobs: int = Field(10_000, ge=0, le=1_000_000)
    relief_lag_seconds: float = Field(5, gt=0, le=86_400)
    relief_min_followers: int = Field(5_000, ge=1, le=2**31 - 1)
    relief_calm_seconds: float = Field(60, ge=0, le=86_400)

    metrics_listen: _Address | None = None
    otlp_endpoint: str | None = Field(None, pattern=_HTTP_URL)
    trace_share: float = Field(0.01, ge=0, le=1)

    read_keys: _Secrets = ()
    write_keys: _Secrets = ()
    admin_keys: _Secrets = ()
    jwt_secrets: _Secrets = ()
    jwt_keys_file: Path | None = None
    jwt_keys_url: str | None = Field(None, pattern=r"^https?://[^/?#\s@]+([/?]\S*)?$")
    jwt_issuer: str | None = None
    jwt_audience: str | None = None
    tls_cert_file: Path | None = None
    tls_key_file: Path | None = None
    tls_client_ca_file: Path | None = None
    insecure: bool = False

    token: SecretStr | None = None
    use_tls: bool | None = None
    server_ca_file: Path | None = None
    server_name: str | None = None
    client_cert_file: Path | None = None
    client_key_file: Path | None = None

    celebrity_threshold: int = Field(25_000, ge=1, le=2**31 - 1)
    max_follows: int = Field(10_000, ge=1, le=1_000_000)
    fanout_chunk: int = Field(1_000, ge=1, le=100_000)
    timeline_cap: int = Field(800, ge=2, le=10_000)
    timeline_layout: Literal["zset", "packed"] = "packed"
    timeline_expiry_days: float = Field(30, gt=0, le=3650)
    outbox_cap: int = Field(200, ge=1, le=10_000)
    max_outboxes: int = Field(30, ge=1, le=500)
    page_size: int = Field(20, ge=1, le=1_000)
    max_page_size: int = Field(100, ge=1, le=1_000)
    refresh_memory: int = Field(256, ge=1, le=1_024)
    refresh_rate: float = Field(1, ge=0)
    refresh_burst: int = Field(10, ge=1, le=10_000)
    repost_memory: int = Field(40, ge=1, le=200)
    reaction_kinds: Annotated[
        tuple[_ReactionKind, ...], NoDecode, BeforeValidator(_split_at_commas)
    ] = Field(("like", "love", "laugh", "wow", "sad", "angry"), min_length=1, max_length=32)
    affinity_half_life_days: float = Field(14, gt=0, le=3650)
    max_watchers: int = Field(10_000, ge=0)
    watch_seconds: float = Field(1, gt=0, le=60)
    slow_watcher_seconds: float = Field(10, gt=0)

    rank_candidates: int = Field(500, ge=1, le=1_000)
    rank_shortlist: int = Field(60, ge=1, le=1_000)
    rank_half_life_hours: float = Field(6, ge=1e-6, le=1e6)
    rank_engagement_weight: _Weight = 0.5
    rank_reaction_worth: _Weight = 1
    rank_reply_worth: _Weight = 3
    rank_repost_worth: _Weight = 2
    rank_late_share: float = Field(0.25, ge=0, le=1)
    rank_affinity_weight: _Weight = 0.5
    rank_close_friend_boost: _Weight = 2
    rank_seen_penalty: _Weight = 4
    rank_author_share: float = Field(0.15, gt=0, le=1)
    ranked_scroll_seconds: float = Field(300, gt=0, le=86_400)
    impression_cap: int = Field(1_000, ge=1, le=10_000)

    deferred_write_days: float = Field(30, gt=0, le=3650)

    ranker_address: _Address | None = None
    ranker_deadline_ms: float = Field(40, gt=0, le=60_000)
    ranker_candidates: int = Field(40, ge=1, le=1_000)
    ranker_fallback: Literal["chronological", "stage1"] = "chronological"
    ranker_like_weight: _Weight = 1
    ranker_reply_weight: _Weight = 3
    ranker_dwell_weight: _Weight = 0.5
    ads_address: _Address | None = None
    ads_deadline_ms: float = Field(40, gt=0, le=60_000)
    ad_slots: Annotated[
        tuple[Annotated[int, Field(ge=1)], ...], NoDecode, BeforeValidator(_split_at_commas)
    ] = Field((3, 11), min_length=1, max_length=10)
    services_ca_file: Path | None = None
    breaker_failures: int = Field(5, ge=1)
    breaker_seconds: float = Field(2, gt=0, le=3600)

    s3_bucket: str | None = Field(None, pattern=r"^[a-zA-Z0-9_.-]{3,255}$")
    s3_endpoint: str | None = Field(None, pattern=_HTTP_URL)
    s3_public_endpoint: str | None = Field(None, pattern=_HTTP_URL)
    s3_region: str = Field("us-east-1", pattern=r"^[a-zA-Z0-9-]+$")
    s3_access_key: SecretStr | None = None
    s3_secret_key: SecretStr | None = None
    cdn_url: str | None = Field(None, pattern=_HTTP_URL)
    bucket_events_listen: _Address | None = None
    bucket_events_keys: _Secrets = ()
    moderation_url: SecretStr | None = None
    moderation_token: SecretStr | None = None
    moderation_timeout_seconds: float = Field(30, gt=0, le=3600)
    # One PUT takes at most 5 GB.
    max_image_mb: int = Field(64, ge=1, le=4_096)
    max_video_mb: int = Field(512, ge=0, le=4_096)
    max_image_pixels: int = Field(64_000_000, ge=1, le=250_000_000)
    max_video_seconds: float = Field(300, gt=0, le=7_200)
    max_unattached_uploads: int = Field(100, ge=1, le=100_000)
    upload_url_seconds: int = Field(900, ge=1, le=3600)
    upload_keep_hours: float = Field(24, ge=3, le=8_760)
    media_checks: int = Field(2, ge=0, le=64)
    media_transcodes: int = Field(1, ge=0, le=64)
    media_timeout_seconds: float = Field(900, gt=0, le=86_400)
    video_preset: Literal["ultrafast", "superfast", "veryfast", "fast", "medium"] = "veryfast"
    ffmpeg_dir: Path | None = None

    exact_follows: int = Field(256, ge=0)
    bloom_error_rate: float = Field(0.01, ge=1e-9, lt=1)
    reaction_cap: int = Field(500, ge=1, le=10_000)
    outbox_cache_seconds: float = Field(0.5, ge=0, le=60)
    post_lru_seconds: float = Field(5, ge=0, le=3600)
    post_lru_mb: int = Field(64, ge=1)
    hot_post_rate: float = Field(100, gt=0)
    hot_post_salts: int = Field(16, ge=1, le=256)

    rebuild_budget: int = Field(16, ge=1, le=1_000)
    rebuild_wait_seconds: float = Field(1, gt=0)
    lease_seconds: float = Field(5, gt=0)
    poll_seconds: float = Field(0.1, gt=0, le=10)
    job_attempts: int = Field(8, ge=1)
    postgres_connections: int = Field(10, ge=1)
    postgres_timeout_seconds: float = Field(10, gt=0)
    redis_timeout_seconds: float | None = Field(None, gt=0)
    overload_seconds: float = Field(1, ge=0)
    max_calls: int = Field(2_000, ge=1)
    max_queued_calls: int = Field(1_000, ge=1, le=1_000_000)
    drain_seconds: float = Field(5, ge=0)
    connection_age_seconds: float = Field(0, ge=0, le=86_400)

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
