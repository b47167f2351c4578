from collections.abc import Iterable

class Filter:
    name: str

    def __init__(
        self,
        labels: Iterable[str] = (),
        excluded_labels: Iterable[str] = (),
        exclude_replies: bool = False,
        exclude_reposts: bool = False,
        only_media: bool = False,
    ) -> None: ...
