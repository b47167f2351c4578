"""`fanfold flags`, `fanfold jobs` and `fanfold deferred`."""

from typing import Annotated

import typer

from fanfold.v1.admin_pb2 import DeferredWrite, SetAsideJob
from fanfold_server.cli.options import Address, Config, Json, PageToken, connect
from fanfold_server.cli.render import print_json, report, say, show_page, utc


def flags(
    celebrity_threshold: Annotated[
        int | None, typer.Option(min=1, max=2**31 - 1, help="Pull posts from this many followers.")
    ] = None,
    active_window_days: Annotated[
        float | None, typer.Option(help="Drop the timelines of readers idle for this long.")
    ] = None,
    reset: Annotated[
        list[str] | None, typer.Option(metavar="FLAG", help="Go back to the flag's setting.")
    ] = None,
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show the run-time flags, after changing those that are given."""
    with connect(address, config) as client:
        reply = client.update_flags(
            celebrity_threshold=celebrity_threshold,
            active_window_days=active_window_days,
            reset_flags=[name.replace("-", "_") for name in reset or ()],
        )
    if as_json:
        print_json(reply)
    else:
        say(f"celebrity_threshold  {reply.celebrity_threshold:,}")
        say(f"active_window_days   {reply.active_window_days:g}")


def list_jobs(
    page_token: PageToken = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show the dead-lettered jobs, oldest first."""
    with connect(address, config) as client:
        reply = client.list_set_aside_jobs(page_size=100, page_token=page_token)
    show_page(reply, map(_job_line, reply.jobs), "No job is dead-lettered.", as_json)


def _job_line(job: SetAsideJob) -> str:
    return f"{job.job_id}  {utc(job.create_time)}  {job.kind} {job.subject}  {job.last_error}"


def retry_jobs(
    job_ids: Annotated[
        list[str] | None, typer.Argument(metavar="JOB_ID", help="Default: all of them.")
    ] = None,
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Queue dead-lettered jobs again."""
    with connect(address, config) as client:
        reply = client.retry_jobs(job_ids or ())
    report(reply, f"Jobs queued again: {reply.retried:,}", as_json)


def deferred(
    page_token: PageToken = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show the versioned writes that wait for a post or a feed."""
    with connect(address, config) as client:
        reply = client.list_deferred_writes(page_size=100, page_token=page_token)
    if_empty = "No more writes are deferred." if page_token else "No write is deferred."
    show_page(reply, map(_deferred_line, reply.writes), if_empty, as_json)


def _deferred_line(waiting: DeferredWrite) -> str:
    request = getattr(waiting.write, kind := str(waiting.write.WhichOneof("request")))
    user_id = getattr(request, "author_id", "") or request.user_id
    what = f"{kind} {request.post_id}" + (f" by {user_id}" if user_id else "")
    awaited = waiting.awaited_post_id and f"the post {waiting.awaited_post_id}"
    if waiting.awaited_feed_id:
        awaited = f"the feed {waiting.awaited_feed_id}"
    since, version = utc(waiting.defer_time), request.source_version
    return f"{since}  version {version}  {what}  waits for {awaited or 'other edits'}"
