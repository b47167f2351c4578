"""What the command hands to the locust process."""

from dataclasses import dataclass

from fanfold_loadtest.schedule import Arrival, Load
from fanfold_loadtest.seeding import FirstPage, PostRef

CALL_TIMEOUT_SECONDS = 10
MAX_IN_FLIGHT = 128
RECENT_POSTS = 200


@dataclass(frozen=True)
class Plan:
    address: str
    # Another server may have a proxy, TLS or replicas, which only the real client can handle.
    is_own_server: bool
    seed: int
    load: Load
    objective_ms: float
    arrivals: list[Arrival]
    warm_readers: list[FirstPage]
    recent_posts: list[PostRef]

    @property
    def cutoff_seconds(self) -> float:
        """No call starts after this time, and one that ends after it is not achieved."""
        return self.load.seconds + min(max(1, self.objective_ms / 1000), CALL_TIMEOUT_SECONDS)
