"""Image files as cameras, scanners and editors save them. No TensorFlow."""

from __future__ import annotations

import io

import numpy as np
from PIL import ExifTags, Image, ImageOps
from PIL.PngImagePlugin import PngImageFile

from object_detection.arrays import Array
from object_detection.errors import InputError

MAX_PIXELS = 100_000_000
EXTENSIONS = (
    *(".jpg", ".jpeg", ".jfif", ".jpe", ".png", ".bmp", ".webp", ".gif", ".tif", ".tiff"),
    *(".heic", ".heif", ".avif", ".ppm", ".pgm", ".jp2"),
)
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_REMARKS = (b"tEXt", b"zTXt", b"iTXt", b"iCCP")


class Undecodable(InputError):
    """An image is damaged, or in a format that we do not read."""

    def __init__(self, place: str) -> None:
        super().__init__(
            f"{place}: the image does not decode: it is damaged or cut off, or in an unknown"
            " format. Copy it again, or save it as JPEG or PNG."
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
    except (OSError, ValueError, SyntaxError):
        raise Undecodable(place) from None
    if image.width * image.height > MAX_PIXELS:
        raise InputError(too_large)
    return image


def orientation(image: Image.Image) -> int:
    """Returns EXIF's number for how the stored pixels must be turned, which is 1 if upright."""
    number = image.getexif().get(ExifTags.Base.Orientation, 1)
    return int(number) if number in range(1, 9) else 1


def _is_deep_colour(image: Image.Image) -> bool:
    return isinstance(image, PngImageFile) and any(tile.args == "RGB;16B" for tile in image.tile)


def conversion(image: Image.Image) -> str | None:
    """Says, for an image that is not loaded yet, how `upright` will change its colours."""
    if image.has_transparency_data:
        return "images with transparency, which is now white"
    if image.mode == "F":
        return "images with floating-point pixels, which were scaled to 8 bits"
    if image.mode.startswith("I") or _is_deep_colour(image):
        return "images of more than 8 bits, which were scaled by the bits that each one uses"
    return None


def _deep_colour(image: Image.Image) -> Array:
    """Pillow keeps only each value's high byte, so the file is read again for the low one."""
    file = image.fp  # type: ignore[attr-defined]
    file.seek(0)
    low = Image.open(io.BytesIO(file.read()))
    low.tile = [tile._replace(args="RGB;16L") for tile in low.tile]
    return np.asarray(np.asarray(image, np.uint16) << 8 | np.asarray(low))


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


def upright(image: Image.Image, place: str) -> Image.Image:
    """Returns the image in RGB, as a viewer shows it on white."""
    try:
        if _is_deep_colour(image):
            deep, image = image, Image.fromarray(_in_8_bits(_deep_colour(image)))
            image.info = {"exif": deep.getexif().tobytes()}
        image = ImageOps.exif_transpose(image)
        if image.mode == "F" or image.mode.startswith("I"):
            image = Image.fromarray(_in_8_bits(np.asarray(image)))
        elif image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        return image.convert("RGB")
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError):
        raise Undecodable(place) from None


def encoded(image: Image.Image, kind: str, quality: int = 85) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=quality)
    return buffer.getvalue()
