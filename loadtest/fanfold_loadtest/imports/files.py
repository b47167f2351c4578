"""Writes an app's tables as Postgres copies them out: with UUIDs, and the oldest row first."""

import math
import time
from pathlib import Path
from random import Random
from uuid import UUID

FOLLOWS_EACH = 100
_POST_SHARE = 20
_START, _SECONDS = 1_600_000_000, 100_000_000


class Tables:
    def __init__(self, folder: Path, follows: int) -> None:
        self._random = Random(follows)
        self.users = [self._uuid() for _ in range(follows // FOLLOWS_EACH)]
        self.files = {"follows": folder / "follows.csv", "posts": folder / "posts.csv"}
        self.rows = {"follows": len(self.users) * FOLLOWS_EACH, "posts": follows // _POST_SHARE}
        self._write_follows()
        self._write_posts()

    def _write_follows(self) -> None:
        """Neither column is in any order, which is the dearest case for both indexes."""
        users, rows, draw = self.users, self.rows["follows"], self._random.random
        # Each user follows one account from each band, and the first bands are the narrowest.
        spare = len(users) - 1 - FOLLOWS_EACH
        bands = [n + int(spare * (n / FOLLOWS_EACH) ** 3) for n in range(FOLLOWS_EACH + 1)]
        stride = next(n for n in range(int(rows * 0.618), rows) if math.gcd(n, rows) == 1)
        with self.files["follows"].open("w") as file:
            file.write("follower_id,followee_id,created_at\n")
            for row in range(rows):
                follower, band = divmod(row * stride % rows, FOLLOWS_EACH)
                followee = bands[band] + int(draw() * (bands[band + 1] - bands[band]))
                followee += followee >= follower
                file.write(f"{users[follower]},{users[followee]},{_time_of(row, rows)}\n")

    def _write_posts(self) -> None:
        rows = self.rows["posts"]
        with self.files["posts"].open("w") as file:
            file.write("id,user_id,caption,image_url,created_at\n")
            for row in range(rows):
                post_id, author = self._uuid(), self._random.choice(self.users)
                content = f'"Photo {row}, from the harbour",https://cdn.example/{post_id}.jpg'
                file.write(f"{post_id},{author},{content},{_time_of(row, rows)}\n")

    def _uuid(self) -> str:
        return str(UUID(int=self._random.getrandbits(128), version=4))


def _time_of(row: int, rows: int) -> str:
    second = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(_START + row * _SECONDS // rows))
    return f"{second}.{row % 1_000_000:06}+00"
