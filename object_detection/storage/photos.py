"""Image files as cameras, scanners and editors save them. No TensorFlow."""

from __future__ import annotations

import enum
import io
import re
import struct
import sys
from collections.abc import Mapping

import numpy as np
from PIL import ExifTags, Image, ImageFile

from object_detection.common.arrays import Array
from object_detection.common.errors import InputError
from object_detection.storage import files

MAX_PIXELS = 100_000_000
MAX_BYTES = 200_000_000
EXTENSIONS = (
    *(".jpg", ".jpeg", ".jfif", ".jpe", ".png", ".bmp", ".webp", ".gif", ".tif", ".tiff"),
    *(".heic", ".heif", ".avif", ".ppm", ".pgm", ".jp2"),
)
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_REMARKS = (b"tEXt", b"zTXt", b"iTXt", b"iCCP")
_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_OUTLIERS = 0.002
"""The fraction of a deep image's values, at each end, that has no say in its mapping."""
_LEAST_LEVELS = 100
"""A deep image that would span fewer grey levels is stretched."""
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error)


class PixelMapping(enum.Enum):
    """How pixels of over 8 bits become uint8. A model needs the mapping that it learnt with."""

    BITS = "bits"
    """Divides by the range that the greatest value needs, as earlier releases did."""
    CONTRAST = "contrast"
    """Ignores outliers, and stretches a narrow band of values."""

    @classmethod
    def of(cls, stored: Mapping[str, object]) -> PixelMapping:
        """Returns the mapping that an export's manifest or a list of photos records."""
        try:
            return cls(stored.get("pixel_mapping", "bits"))
        except ValueError:
            raise InputError(
                f'The pixel_mapping "{stored["pixel_mapping"]}" is from a newer release. Upgrade.'
            ) from None


class Undecodable(InputError):
    """An image is damaged, or in a format that we do not read."""

    def __init__(self, place: str) -> None:
        super().__init__(
            f"{place}: the image does not decode: it is damaged or cut off, or in an unknown"
            " format. Copy it again, or save it as JPEG or PNG."
        )


def read(path: str) -> bytes:
    """Returns an image file's bytes, and refuses a huge file before reading it."""
    try:
        if files.size(path) <= MAX_BYTES:
            return files.read(path)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read: {files.reason(error)}. Check the file."
        ) from None
    raise InputError(
        f"{path}: the image file is above the limit of {MAX_BYTES // 10**6} MB. Save it as JPEG, or"
        " scale it down."
    )


def _without_remarks(png: bytes) -> bytes:
    """Drops a PNG's texts and colour profile, which Pillow refuses if large or damaged."""
    chunks, position = [_PNG_SIGNATURE], len(_PNG_SIGNATURE)
    while position < len(png):
        end = position + 12 + int.from_bytes(png[position : position + 4], "big")
        if png[position + 4 : position + 8] not in _PNG_REMARKS:
            chunks.append(png[position:end])
        position = end
    return b"".join(chunks)


def open_image(data: bytes, place: str) -> Image.Image:
    """Opens an image file without decoding it, and refuses one that is huge or damaged."""
    too_large = (
        f"{place}: the image is above the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down."
    )
    if data.startswith(_PNG_SIGNATURE) and any(name in data for name in _PNG_REMARKS):
        data = _without_remarks(data)
    elif data[4:8] == b"ftyp":
        import pi_heif

        pi_heif.register_heif_opener()
    try:
        image = Image.open(io.BytesIO(data))
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except _DAMAGE:
        raise Undecodable(place) from None
    if image.width * image.height > MAX_PIXELS:
        raise InputError(too_large)
    return image


def orientation(image: Image.Image) -> int:
    """Returns EXIF's number for how the stored pixels must be turned, which is 1 if upright."""
    try:
        number = image.getexif().get(ExifTags.Base.Orientation, 1)
    except _DAMAGE:  # Viewers show a photo with damaged EXIF as it is stored.
        return 1
    return int(number) if number in range(1, 9) else 1


def upright_size(image: Image.Image) -> tuple[int, int]:
    """Returns the width and height that a viewer shows. Pillow turns a TIFF's size by itself."""
    return image.size[::-1] if image.format != "TIFF" and orientation(image) > 4 else image.size


def _raw_mode(tile: ImageFile._Tile) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def _is_deep_colour(image: Image.Image) -> bool:
    tiles = getattr(image, "tile", ())
    if image.format == "PPM":  # Its decoder takes the greatest value, and scales it to 255.
        return image.mode == "RGB" and any(tile.args == ("RGB", 65535) for tile in tiles)
    return any(re.fullmatch(r"(RGB[AX]?|LA);16[BLN]", _raw_mode(tile)) for tile in tiles)


def _is_transparent(image: Image.Image) -> bool:
    return image.has_transparency_data and any(
        image.convert("RGBA").getchannel("A").histogram()[:255]
    )


def is_deep(image: Image.Image) -> bool:
    """Whether an image that is not loaded yet has floating-point pixels or over 8 bits."""
    return image.mode.startswith(("I", "F")) or _is_deep_colour(image)


def conversion(image: Image.Image) -> str | None:
    """Describes how `upright` will change the colours of an image that is not loaded yet."""
    if is_deep(image):
        return "images of more than 8 bits, which were each scaled to 8"
    return "images with transparency, which is now white" if _is_transparent(image) else None


def _low_byte_tile(tile: ImageFile._Tile) -> ImageFile._Tile:
    """Returns the tile with the other byte order, so that Pillow keeps each value's low byte."""
    if tile.codec_name == "ppm":
        return tile._replace(codec_name="raw", args="RGB;16L")
    mode = _raw_mode(tile).replace("16N", f"16{sys.byteorder[0].upper()}")
    mode = {"LA;16B": "ARGB"}.get(mode) or mode.replace("16B", "16l").replace("16L", "16B").upper()
    return tile._replace(args=(mode, *tile.args[1:]) if isinstance(tile.args, tuple) else mode)


def _deep_colour(image: Image.Image, mapping: PixelMapping) -> Image.Image:
    """Maps a colour image of 16 bits a channel to 8."""
    # Pillow keeps only each value's high byte, so the file is read again for the low one.
    file = image.fp  # type: ignore[attr-defined]
    file.seek(0)
    again = Image.open(io.BytesIO(file.read()))
    is_grey = _raw_mode(again.tile[0]) == "LA;16B"
    if image.format == "PPM":
        image.tile = [tile._replace(codec_name="raw", args="RGB;16B") for tile in again.tile]  # type: ignore[attr-defined]
    again.tile = list(map(_low_byte_tile, again.tile))
    high, low = np.array(image), np.asarray(again)[..., : 1 if is_grey else 3]
    high[..., :3] = in_8_bits(high[..., :3].astype(np.uint16) << 8 | low, mapping)
    return Image.fromarray(high)


def _full_scale(low: float, high: float, is_float: bool) -> float | None:
    """Returns the least usual white level that holds the values, such as 4095 for 12 bits."""
    usual, slack = ((1, 255), 1.01) if is_float else ((255, 1023, 4095, 16383, 65535), 1)
    return next((top for top in usual if low >= 0 and high <= top * slack), None)


def _contrast_window(pixels: Array) -> tuple[float, float]:
    """Returns the values that become black and white under `PixelMapping.CONTRAST`."""
    is_float = pixels.dtype.kind == "f"
    # 0 and 65535 mean "no data" or "saturated", and a border of them may be wide.
    values = pixels[np.isfinite(pixels) & (pixels != 0) & (pixels != 65535)]
    if not values.size:
        return 0, 65535
    skipped = min(int(len(values) * _OUTLIERS) + 1, (len(values) - 1) // 2)
    ends = [skipped, len(values) - 1 - skipped]
    low, high = np.partition(values, ends)[ends].astype(float).tolist()
    # Whole numbers get at most one grey level each, so that a flat scene's noise stays small.
    width = max(1.25 * (high - low), 1e-6 * (abs(high) or 1) if is_float else 255)
    black = (low + high - width) / 2
    if (top := _full_scale(low, high, is_float)) is None:
        return black, black + width
    black = max(min(black, top - width), 0)
    # The two windows are blended, so that similar frames never get very different ones.
    stretch = min(max(2 - 2 * 255 * (high - low) / top / _LEAST_LEVELS, 0), 1)
    return stretch * black, stretch * (black + width) + (1 - stretch) * top


def in_8_bits(pixels: Array, mapping: PixelMapping) -> Array:
    """Maps deep or floating-point pixels to uint8."""
    values = np.where(np.isfinite(pixels), pixels, 0).astype(np.float32)
    if mapping is PixelMapping.CONTRAST:
        black, white = _contrast_window(pixels)
    else:
        black, white = float(values.min()), float(values.max())
        if top := _full_scale(black, white, pixels.dtype.kind == "f"):
            black, white = 0, top
    scaled = ((values - black) / max(white - black, 1e-30)).clip(0, 1)
    return np.asarray(np.round(scaled * 255), np.uint8)


def in_rgb(
    image: Image.Image, place: str, mapping: PixelMapping = PixelMapping.CONTRAST
) -> Image.Image:
    """Returns the image in 8-bit RGB on white, not yet turned by its EXIF data."""
    try:
        if _is_deep_colour(image):
            image = _deep_colour(image, mapping)
        if image.mode.startswith(("I", "F")):
            image = Image.fromarray(in_8_bits(np.asarray(image), mapping))
        elif image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        image = image.convert("RGB")
    except _DAMAGE:
        raise Undecodable(place) from None
    image.info = {}  # Pillow cannot always write back the EXIF that it has read.
    return image


def turned(pixels: Image.Image, loaded: Image.Image) -> Image.Image:
    """Turns pixels as the EXIF data of their file asks. Loading has already turned a TIFF."""
    method = _TRANSPOSES.get(orientation(loaded))
    return pixels if method is None else pixels.transpose(method)


def upright(
    image: Image.Image, place: str, mapping: PixelMapping = PixelMapping.CONTRAST
) -> Image.Image:
    """Returns the image in RGB, as a viewer shows it on white."""
    return turned(in_rgb(image, place, mapping), image)


def encoded(image: Image.Image, kind: str, quality: int = 85) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=quality)
    return buffer.getvalue()
