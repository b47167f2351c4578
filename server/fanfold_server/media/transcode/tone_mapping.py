"""Maps HDR and wide colours to those of an ordinary screen, as a 3D look-up table.

ffmpeg's own tone mapping needs zimg, a GPU or version 8, and common builds each lack some of those.
Every build can apply a table, and so can Pillow. The curves are those of ITU-R BT.2100.
"""

import math
from collections.abc import Iterator
from itertools import product

Rgb = tuple[float, float, float]

POINTS_A_SIDE = 33
# Transfer functions and primaries, by their numbers in ITU-T H.273.
PQ, HLG = 16, 18
BT2020, DISPLAY_P3 = 9, 12

# From linear light in these primaries to linear light in those of BT.709 and sRGB.
_MATRICES = {
    BT2020: ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)),
    DISPLAY_P3: ((1.2249, -0.2249, 0), (-0.0421, 1.0421, 0), (-0.0196, -0.0786, 1.0983)),
}
# How bright a sheet of paper is in HDR. Lamps and the sky go above it.
_WHITE_NITS = 203
# Light up to this share of white is kept as it is. All that is brighter is eased into the rest.
_KNEE = 0.5


def is_needed(transfer: int, primaries: int) -> bool:
    return transfer in (PQ, HLG) or primaries in _MATRICES


def table(transfer: int, primaries: int, points: int = POINTS_A_SIDE) -> Iterator[Rgb]:
    """The sRGB colour for each point of the cube, with red changing fastest."""
    decode = {PQ: _from_pq, HLG: _from_hlg}.get(transfer, _from_srgb)
    levels = [decode(step / (points - 1)) for step in range(points)]
    matrix = _MATRICES.get(primaries, ((1, 0, 0), (0, 1, 0), (0, 0, 1)))
    for blue, green, red in product(levels, repeat=3):
        gain = _hlg_gain(red, green, blue) if transfer == HLG else 1
        light = [max(0, gain * (r * red + g * green + b * blue)) for r, g, b in matrix]
        if transfer in (PQ, HLG) and (brightest := max(light)) > _KNEE:
            # One factor for all three keeps the hue.
            over, room = brightest - _KNEE, 1 - _KNEE
            light = [it * (_KNEE + room * over / (over + room)) / brightest for it in light]
        yield _to_srgb(light[0]), _to_srgb(light[1]), _to_srgb(light[2])


def _from_pq(signal: float) -> float:
    power = math.pow(signal, 1 / 78.84375)
    share = max(0, power - 0.8359375) / (18.8515625 - 18.6875 * power)
    return 10_000 * math.pow(share, 1 / 0.1593017578125) / _WHITE_NITS


def _from_hlg(signal: float) -> float:
    """The light in the scene, from 0 to 1."""
    if signal <= 0.5:
        return signal * signal / 3
    return (math.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12


def _hlg_gain(red: float, green: float, blue: float) -> float:
    """From the scene's light to that of a screen of 1,000 nits."""
    return 1_000 * math.pow(0.2627 * red + 0.678 * green + 0.0593 * blue, 0.2) / _WHITE_NITS


def _from_srgb(signal: float) -> float:
    return signal / 12.92 if signal <= 0.04045 else math.pow((signal + 0.055) / 1.055, 2.4)


def _to_srgb(light: float) -> float:
    return 12.92 * light if light <= 0.0031308 else 1.055 * math.pow(min(light, 1), 1 / 2.4) - 0.055
