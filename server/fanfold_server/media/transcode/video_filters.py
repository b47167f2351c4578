"""The ffmpeg filters that bring a video to its served size and colours."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from tempfile import NamedTemporaryFile

from fanfold_server.media.transcode import tone_mapping

_SIDE = 1_280
_SHRINK = f"min(1,{_SIDE}/max(iw*sar,ih))"
# Square pixels, and even sides of at most _SIDE. ffmpeg has turned the picture upright by then.
FIT = f"scale='max(2,2*round(iw*sar*{_SHRINK}/2))':'max(2,2*round(ih*{_SHRINK}/2))',setsar=1"
# A JPEG cannot say that it uses another matrix or range.
TO_JPEG = "scale=out_color_matrix=bt601:out_range=pc,format=yuvj420p"

# By ffprobe's names.
_HDR_TRANSFERS = {"smpte2084": tone_mapping.PQ, "arib-std-b67": tone_mapping.HLG}
_PRIMARIES = {"bt709": 1, "smpte432": tone_mapping.DISPLAY_P3}
_TO_SDR = (
    "scale=out_color_matrix=bt709:out_range=tv,format=yuv420p,"
    "setparams=color_primaries=bt709:color_trc=bt709:colorspace=bt709:range=tv,"
    # A player that found these would take the video for HDR still.
    "sidedata=delete:MASTERING_DISPLAY_METADATA,sidedata=delete:CONTENT_LIGHT_LEVEL,sidedata=delete"
)


def fill(width: int, height: int) -> str:
    """A browser's recording changes shape when the phone is turned. Those parts get black bars."""
    wider = f"dar*{height}/{width}"
    return (
        f"scale='if(gt({wider},0.95),{width},max(2,2*round({height}*dar/2)))'"
        f":'if(lt({wider},1.05),{height},max(2,2*round({width}/dar/2)))',setsar=1"
    )


def centre(width: int, height: int) -> str:
    return f"format=yuv420p,pad={width}:{height}:-1:-1"


@asynccontextmanager
async def tone_mapped(transfer: str, primaries: str) -> AsyncIterator[str]:
    """Yields a filter that can be used until the block ends. It passes SDR through."""
    if transfer not in _HDR_TRANSFERS:
        yield "null"
        return
    space = _HDR_TRANSFERS[transfer], _PRIMARIES.get(primaries, tone_mapping.BT2020)
    # ffmpeg tells a table's format by its extension, so this file needs a name.
    with NamedTemporaryFile(suffix=".cube") as file:
        file.write(await asyncio.to_thread(_cube, *space))
        file.flush()
        # The path is escaped twice: for the filter's options, and for the graph.
        path = re.sub(r"[^\w/.-]", r"\\\\\\\g<0>", file.name)
        yield f"format=gbrp10le,lut3d={path},{_TO_SDR}"


@cache
def _cube(transfer: int, primaries: int) -> bytes:
    rows = (b"%.4f %.4f %.4f\n" % rgb for rgb in tone_mapping.table(transfer, primaries))
    return b"LUT_3D_SIZE %d\n" % tone_mapping.POINTS_A_SIDE + b"".join(rows)
