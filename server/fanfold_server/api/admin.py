"""AdminService's handlers, except those for imports and exports."""

import re
from dataclasses import dataclass

from fanfold.v1 import admin_pb2 as pb
from fanfold_server.api import validate
from fanfold_server.api.lookups import Lookups
from fanfold_server.api.operations import Operations
from fanfold_server.api.status import Status
from fanfold_server.api.validate import required_id
from fanfold_server.events.writer import Writer
from fanfold_server.feeds.ranking.impression_export import ImpressionExport
from fanfold_server.feeds.settling import Settling
from fanfold_server.feeds.verify import Verifier
from fanfold_server.feeds.warming import Warming
from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.infra.positions import TOP, milliseconds_of
from fanfold_server.infra.settings import Settings
from fanfold_server.posts.delete import TakeDownPost
from fanfold_server.timelines.flags import Flags

_MAX_LISTED = 1_000
_DEFAULT_SAMPLE = 100
_MAX_ACTIVE_DAYS = 3_650
# The start of a feed's account ID, which a job's subject may have cut short.
_FEED_ACCOUNT = re.compile(r"feed(?::{124}|:+$)")


@dataclass(frozen=True)
class AdminHandlers:
    status: Status
    lookups: Lookups
    impressions: ImpressionExport
    settling: Settling
    writer: Writer
    operations: Operations
    verifier: Verifier
    warming: Warming
    settings: Settings

    async def get_status(self, request: pb.GetStatusRequest) -> pb.GetStatusResponse:
        return await self.status.read()

    async def wait_for_fanout(self, request: pb.WaitForFanoutRequest) -> pb.WaitForFanoutResponse:
        return pb.WaitForFanoutResponse(set_aside_jobs=await self.settling.wait())

    async def take_down_post(self, request: pb.TakeDownPostRequest) -> pb.TakeDownPostResponse:
        await self.writer.write(TakeDownPost("", required_id("post_id", request.post_id)))
        return pb.TakeDownPostResponse()

    async def update_flags(self, request: pb.UpdateFlagsRequest) -> pb.UpdateFlagsResponse:
        given = {name: getattr(request, name) for name in Flags._fields if request.HasField(name)}  # type: ignore[arg-type]
        changes, longest_days = Flags(**given), self.settings.timeline_expiry_days
        if changes.celebrity_threshold is not None and changes.celebrity_threshold < 1:
            raise InvalidArgument("celebrity_threshold", "must be 1 or more")
        if changes.active_window_days is not None and not (
            0 < changes.active_window_days <= longest_days
        ):
            raise InvalidArgument("active_window_days", f"must be above 0, up to {longest_days:g}")
        if not set(request.reset_flags) <= set(Flags._fields) - given.keys():
            problem = f"can name only {' and '.join(Flags._fields)}, and none that the call sets"
            raise InvalidArgument("reset_flags", problem)
        in_force = await self.operations.update_flags(changes, list(set(request.reset_flags)))
        return pb.UpdateFlagsResponse(**in_force._asdict())

    async def list_set_aside_jobs(
        self, request: pb.ListSetAsideJobsRequest
    ) -> pb.ListSetAsideJobsResponse:
        size = validate.page_size(request.page_size, self.settings)
        found, token = await self.lookups.list_dead_letters(size, request.page_token)
        reply = pb.ListSetAsideJobsResponse(next_page_token=token)
        for position, kind, subject, error in found:
            shown = _FEED_ACCOUNT.sub("feed ", subject)
            job = reply.jobs.add(job_id=str(position), kind=kind, subject=shown, last_error=error)
            job.create_time.FromMilliseconds(milliseconds_of(position))
        return reply

    async def retry_jobs(self, request: pb.RetryJobsRequest) -> pb.RetryJobsResponse:
        validate.at_most("job_ids", len(request.job_ids), _MAX_LISTED)
        for job_id in request.job_ids:
            if not (job_id.isdecimal() and len(job_id) < 20 and int(job_id) <= TOP):
                raise InvalidArgument("job_ids", "must be IDs from ListSetAsideJobs")
        positions = list(map(int, request.job_ids)) or None
        return pb.RetryJobsResponse(retried=await self.operations.retry_jobs(positions))

    async def export_impressions(
        self, request: pb.ExportImpressionsRequest
    ) -> pb.ExportImpressionsResponse:
        if request.page_size < 0:
            raise InvalidArgument("page_size", "must not be negative")
        size = min(request.page_size or _MAX_LISTED, _MAX_LISTED)
        return await self.impressions.page(size, request.page_token)

    async def verify_feeds(self, request: pb.VerifyFeedsRequest) -> pb.VerifyFeedsResponse:
        validate.at_most("user_ids", len(request.user_ids), _MAX_LISTED)
        if not 0 <= request.sample_size <= _MAX_LISTED:
            raise InvalidArgument("sample_size", f"must be from 0 to {_MAX_LISTED:,}")
        user_ids = [required_id("user_ids", user_id) for user_id in request.user_ids]
        sample_size = request.sample_size or _DEFAULT_SAMPLE
        return await self.verifier.verify(user_ids, sample_size, request.repair)

    async def warm_feeds(self, request: pb.WarmFeedsRequest) -> pb.WarmFeedsResponse:
        if not request.user_ids:
            if not 0 < request.active_days <= _MAX_ACTIVE_DAYS:
                raise InvalidArgument("active_days", f"must be above 0, up to {_MAX_ACTIVE_DAYS:,}")
            return await self.warming.active(request.active_days, request.page_token)
        if request.active_days or request.page_token:
            raise InvalidArgument("user_ids", "cannot go with active_days or page_token")
        validate.at_most("user_ids", len(request.user_ids), _MAX_LISTED)
        return await self.warming.named([required_id("user_ids", it) for it in request.user_ids])
