"""Image files as cameras and editors save them. No TensorFlow."""

from __future__ import annotations

import io

import numpy as np
from PIL import ExifTags, Image, ImageOps

from object_detection.errors import InputError

MAX_PIXELS = 100_000_000
EXTENSIONS = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".gif", ".tif", ".tiff", ".jfif")


def undecodable(place: str) -> InputError:
    return InputError(
        f"{place}: the image does not decode: it is damaged, or not a JPEG or PNG. Save it again "
        "as one of those."
    )


def open_image(data: bytes, place: str) -> Image.Image:
    """Reads only the header, so that a huge image is refused before it fills the memory."""
    too_large = (
        f"{place}: the image is above the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down."
    )
    try:
        image = Image.open(io.BytesIO(data))
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except (OSError, ValueError):
        raise undecodable(place) from None
    if image.width * image.height > MAX_PIXELS:
        raise InputError(too_large)
    return image


def orientation(image: Image.Image) -> int:
    """EXIF's number for how the stored pixels must be turned; 1 if they are upright."""
    number = image.getexif().get(ExifTags.Base.Orientation, 1)
    return int(number) if number in range(1, 9) else 1


def upright(image: Image.Image, place: str) -> Image.Image:
    """In RGB, as a viewer shows it."""
    try:
        turned = ImageOps.exif_transpose(image) or image
        if turned.mode.startswith("I"):  # 16 bits, which Pillow would clip and TensorFlow scales.
            turned = Image.fromarray((np.asarray(turned) >> 8).astype(np.uint8))
        return turned.convert("RGB")
    except (OSError, ValueError, SyntaxError):
        raise undecodable(place) from None


def encoded(image: Image.Image, kind: str, quality: int = 85) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=quality)
    return buffer.getvalue()
