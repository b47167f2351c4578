"""The calls that operate a server, or that a test makes to control one."""

from collections.abc import Iterable

from fanfold._calls import Call
from fanfold.v1 import admin_pb2 as admin
from fanfold.v1 import testing_pb2 as testing


def get_status(*, timeout: float | None = None) -> Call[admin.GetStatusResponse]:
    """Reads the backlog and the service levels."""
    return Call(admin.GetStatusRequest(), admin.GetStatusResponse, timeout)


def update_flags(
    *,
    celebrity_threshold: int | None = None,
    active_window_days: float | None = None,
    reset_flags: Iterable[str] = (),
    timeout: float | None = None,
) -> Call[admin.UpdateFlagsResponse]:
    """Changes the run-time flags that are given, and reads those in force."""
    request = admin.UpdateFlagsRequest(
        celebrity_threshold=celebrity_threshold,
        active_window_days=active_window_days,
        reset_flags=reset_flags,
    )
    return Call(request, admin.UpdateFlagsResponse, timeout)


def list_set_aside_jobs(
    *, page_size: int = 0, page_token: str = "", timeout: float | None = None
) -> Call[admin.ListSetAsideJobsResponse]:
    """Reads the dead-lettered jobs, which failed too often, oldest first."""
    request = admin.ListSetAsideJobsRequest(page_size=page_size, page_token=page_token)
    return Call(request, admin.ListSetAsideJobsResponse, timeout)


def retry_jobs(
    job_ids: Iterable[str] = (), *, timeout: float | None = None
) -> Call[admin.RetryJobsResponse]:
    """Queues these dead-lettered jobs again or, with none given, all of them."""
    return Call(admin.RetryJobsRequest(job_ids=job_ids), admin.RetryJobsResponse, timeout)


def verify_feeds(
    user_ids: Iterable[str] = (),
    *,
    sample_size: int = 0,
    repair: bool = False,
    timeout: float | None = None,
) -> Call[admin.VerifyFeedsResponse]:
    """Compares the cache of these readers, or of a sample, with Postgres."""
    request = admin.VerifyFeedsRequest(user_ids=user_ids, sample_size=sample_size, repair=repair)
    return Call(request, admin.VerifyFeedsResponse, timeout)


def warm_feeds(
    user_ids: Iterable[str] = (),
    *,
    active_days: float = 0,
    page_token: str = "",
    timeout: float | None = None,
) -> Call[admin.WarmFeedsResponse]:
    """Builds the missing timelines of these readers, or of a page of the recently active."""
    request = admin.WarmFeedsRequest(
        user_ids=user_ids, active_days=active_days, page_token=page_token
    )
    return Call(request, admin.WarmFeedsResponse, timeout)


def wait_for_fanout(*, timeout: float | None = 60) -> Call[admin.WaitForFanoutResponse]:
    """Returns once every write that was acknowledged before the call shows in the feeds."""
    return Call(admin.WaitForFanoutRequest(), admin.WaitForFanoutResponse, timeout)


def reset(*, timeout: float | None = 60) -> Call[testing.ResetResponse]:
    """Erases everything. Only `fanfold serve --ephemeral` offers it."""
    return Call(testing.ResetRequest(), testing.ResetResponse, timeout)
