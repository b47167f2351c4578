"""The Python client for Fanfold. Its messages are in `fanfold.v1`."""

from fanfold._async_client import AsyncClient
from fanfold._client import Client
from fanfold._connection import DEFAULT_ADDRESS
from fanfold._errors import CursorExpiredError, FanfoldError
from fanfold._follow_import import ImportFollowsResult
from fanfold._paging import AsyncPager, Pager
from fanfold._watching import AsyncWatch, Watch

__all__ = [
    "DEFAULT_ADDRESS",
    "AsyncClient",
    "AsyncPager",
    "AsyncWatch",
    "Client",
    "CursorExpiredError",
    "FanfoldError",
    "ImportFollowsResult",
    "Pager",
    "Watch",
]
