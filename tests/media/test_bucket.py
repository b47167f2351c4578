from contextlib import closing
from tempfile import TemporaryFile

import pytest

from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.settings import Settings
from fanfold_server.media.bucket import Bucket


async def test_a_404_that_is_not_the_stores_own_is_an_outage(hook, bucket_down):
    """The hook's server stands for a proxy that has lost its route to the store."""
    settings = Settings(**bucket_down | {"s3_endpoint": hook.url})

    with closing(Bucket("bucket", settings)) as bucket, TemporaryFile() as file:
        for call in (
            bucket.put("key", file, "image/jpeg", "no-store"),
            bucket.download("key", file, 1),
            bucket.delete("key"),
            bucket.delete_folder("folder/"),
        ):
            with pytest.raises(Unavailable):
                await call
