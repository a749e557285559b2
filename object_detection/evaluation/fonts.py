"""Finds fonts for text in any script, among matplotlib's and the system's."""

from __future__ import annotations

import functools
import importlib.util
import itertools
import re
import sys
from pathlib import Path

from PIL import ImageFont

_PLAIN = re.compile("sans|gothic|hei|msyh|malgun|meiryo|leela|tahoma|thonburi|loma|garuda", re.I)
_STYLED = re.compile("bold|italic|oblique|light|thin|black|mono|serif", re.I)
ADVICE = {
    "linux": "Install Noto's fonts, as with `sudo apt install fonts-noto-cjk fonts-noto-core`.",
    "win32": "Add that language's supplemental fonts in Settings, under Optional features.",
}.get(sys.platform, "Install Noto Sans for that script.")


@functools.cache
def _default() -> str:
    """Returns the path of matplotlib's DejaVu Sans, which unlike Pillow's own font has accents."""
    package = importlib.util.find_spec("matplotlib")
    assert package and package.origin
    return str(Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf")


@functools.cache
def _installed() -> list[str]:
    """Returns the paths of the system's fonts, with plain sans-serif ones first."""
    from matplotlib import font_manager

    # matplotlib's own list is a cache, which would lack a font that was just installed.
    names = {path: Path(path).name for path in font_manager.findSystemFonts()}
    real = [path for path, name in names.items() if not name.startswith("LastResort")]
    return sorted(
        real, key=lambda p: (bool(_STYLED.search(names[p])), not _PLAIN.search(names[p]), p)
    )


@functools.lru_cache(maxsize=4096)
def _has(path: str, letters: str) -> bool:
    from matplotlib.ft2font import FT2Font

    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # It is damaged, or in a format that FreeType lacks.
        return False
    return font.scalable and all(font.get_char_index(ord(letter)) for letter in letters)


@functools.lru_cache(maxsize=4096)
def _font_with(letters: str) -> str | None:
    return next((path for path in _installed() if _has(path, letters)), None)


def runs(text: str) -> list[tuple[str, str | None]]:
    """Splits text into pieces, each with the path of a font for it, or None if there is none."""
    foreign = "".join(one for one in text if not (one.isascii() or _has(_default(), one)))

    def font_of(letter: str) -> str | None:
        return _font_with(foreign) or _font_with(letter) if letter in foreign else _default()

    return [("".join(letters), path) for path, letters in itertools.groupby(text, font_of)]


@functools.lru_cache(maxsize=256)
def load(path: str | None, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path or _default(), size)
