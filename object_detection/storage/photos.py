"""Image files as cameras, scanners and editors save them. No TensorFlow."""

from __future__ import annotations

import io
import re
import struct
import sys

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
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error)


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
    """Reads only the header, so that a huge image is refused before it fills the memory."""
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


def conversion(image: Image.Image) -> str | None:
    """Says, for an image that is not loaded yet, how `upright` will change its colours."""
    if image.mode == "F":
        return "images with floating-point pixels, which were scaled to 8 bits"
    if image.mode.startswith("I") or _is_deep_colour(image):
        return "images of more than 8 bits, which were scaled by the bits that each one uses"
    return "images with transparency, which is now white" if _is_transparent(image) else None


def _low_byte_tile(tile: ImageFile._Tile) -> ImageFile._Tile:
    """Returns the tile with the other byte order, so that Pillow keeps each value's low byte."""
    if tile.codec_name == "ppm":
        return tile._replace(codec_name="raw", args="RGB;16L")
    mode = _raw_mode(tile).replace("16N", f"16{sys.byteorder[0].upper()}")
    mode = {"LA;16B": "ARGB"}.get(mode) or mode.replace("16B", "16l").replace("16L", "16B").upper()
    return tile._replace(args=(mode, *tile.args[1:]) if isinstance(tile.args, tuple) else mode)


def _deep_colour(image: Image.Image) -> Image.Image:
    """Pillow keeps only each value's high byte, so the file is read again for the low one."""
    file = image.fp  # type: ignore[attr-defined]
    file.seek(0)
    again = Image.open(io.BytesIO(file.read()))
    is_grey = _raw_mode(again.tile[0]) == "LA;16B"
    if image.format == "PPM":
        image.tile = [tile._replace(codec_name="raw", args="RGB;16B") for tile in again.tile]  # type: ignore[attr-defined]
    again.tile = list(map(_low_byte_tile, again.tile))
    high, low = np.array(image), np.asarray(again)[..., : 1 if is_grey else 3]
    high[..., :3] = _in_8_bits(high[..., :3].astype(np.uint16) << 8 | low)
    return Image.fromarray(high)


def _in_8_bits(pixels: Array) -> Array:
    """A camera's 12 bits, stored in 16, would otherwise be nearly black."""
    is_float = pixels.dtype.kind == "f"
    pixels = np.where(np.isfinite(pixels), pixels, 0).astype(np.float32)
    low, high = float(pixels.min()), float(pixels.max())
    ranges = (1, 255) if is_float else (255, 1023, 4095, 16383, 65535)
    top = next(
        (one for one in ranges if low >= 0 and high <= one * (1.01 if is_float else 1)), None
    )
    scaled = pixels / top if top else (pixels - low) / max(high - low, 1e-30)
    return np.asarray(np.round(scaled * 255).clip(0, 255), np.uint8)


def in_rgb(image: Image.Image, place: str) -> Image.Image:
    """Returns the image in 8-bit RGB on white, not yet turned by its EXIF data."""
    try:
        if _is_deep_colour(image):
            image = _deep_colour(image)
        if image.mode == "F" or image.mode.startswith("I"):
            image = Image.fromarray(_in_8_bits(np.asarray(image)))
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


def upright(image: Image.Image, place: str) -> Image.Image:
    """Returns the image in RGB, as a viewer shows it on white."""
    return turned(in_rgb(image, place), image)


def encoded(image: Image.Image, kind: str, quality: int = 85) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=quality)
    return buffer.getvalue()
