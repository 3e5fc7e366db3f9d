"""A decoder for pydicom of the JPEG that archives use: lossless, JPEG-LS and 12-bit.

Of pydicom's own choices, one is under the GPL and the other can't read 12 bits.
"""

from functools import cache
from typing import Any

import numpy as np

_JPEG = ("1.2.840.10008.1.2.4.51", "1.2.840.10008.1.2.4.57", "1.2.840.10008.1.2.4.70")
_JPEG_LS = ("1.2.840.10008.1.2.4.80", "1.2.840.10008.1.2.4.81")
_PLUGIN = "imagecodecs"


@cache
def plugin_for(syntax: str) -> str:
    """The name by which pydicom knows this decoder; empty where it has one of its own."""
    from pydicom.pixels.decoders.base import get_decoder

    if syntax not in (*_JPEG, *_JPEG_LS):
        return ""
    get_decoder(syntax).add_plugin(_PLUGIN, (__name__, "decode"))
    return _PLUGIN


def is_available(syntax: str) -> bool:
    """pydicom asks this of a decoder's module."""
    return True


def decode(frame: bytes, runner: Any) -> bytes:
    """Into room for just the pixels that the DICOM header names, whatever the frame claims."""
    import imagecodecs

    samples = runner.samples_per_pixel
    shape = (runner.rows, runner.columns, samples)[: 2 + (samples > 1)]

    def into(kind: type) -> Any:
        if runner.transfer_syntax in _JPEG_LS:
            return imagecodecs.jpegls_decode(frame, out=np.empty(shape, kind))
        space = "RGB" if samples > 1 else None  # left as stored, since pydicom converts colours
        room = np.empty(shape, kind)
        return imagecodecs.jpeg8_decode(frame, colorspace=space, outcolorspace=space, out=room)

    if b"\xff\xd9" not in frame[-16:]:  # the decoder would fill in the rest with grey
        raise ValueError("the frame is cut off")
    try:
        pixels = into(np.uint16)
    except ValueError:  # a frame of 8 bits, whatever room the header allots
        pixels = into(np.uint8)
    if runner.pixel_representation:  # JPEG knows no sign
        spare = 8 * pixels.itemsize - runner.bits_stored
        pixels = (pixels << max(spare, 0)).view(f"i{pixels.itemsize}") >> max(spare, 0)
    runner.set_option("planar_configuration", 0)
    return pixels.astype(f"<u{runner.bits_allocated // 8}").tobytes()
