"""The figures' font, and installed ones for the characters that it lacks, such as Chinese ones."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

_WHOLE, _LATIN = "DejaVu Sans", "Fairtrim Latin"


def families() -> list[str]:
    """DejaVu Sans, behind a small copy of its Latin letters.

    Each PDF cuts its glyphs out of the font anew. From the whole font that takes longer than
    drawing most figures does.
    """
    font = TTFont(font_manager.findfont(_WHOLE))
    dropped = ["GDEF", "GPOS", "GSUB", "MATH", "FFTM"]
    cutter = subset.Subsetter(subset.Options(drop_tables=dropped, hinting=False, legacy_kern=True))
    cutter.populate(unicodes=range(32, 256), text="−…≥≤ρ")
    cutter.subset(font)
    for record in font["name"].names:
        record.string = str(record).replace(_WHOLE, _LATIN).replace("DejaVuSans", "FairtrimLatin")
    folder = tempfile.mkdtemp(prefix="fairtrim-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    font.save(path := Path(folder, "latin.ttf"))
    font_manager.fontManager.addfont(path)
    return [_LATIN, _WHOLE]


def cover(figure: Figure) -> str | None:
    """Give every text the fonts that it needs. If none is installed, say which to install."""
    lacking: set[str] = set()
    for text in figure.findobj(Text):
        if text.get_text().isascii():
            continue
        last = font_manager.FontProperties(family=text.get_fontfamily()[-1:])
        own = font_manager.get_font(font_manager.findfont(last))
        wanted = {c for c in text.get_text() if c.isprintable() and not own.get_char_index(ord(c))}
        while wanted and (found := _best_font(frozenset(wanted))):
            text.set_fontfamily([*text.get_fontfamily(), found[0]])
            wanted -= found[1]
        lacking |= wanted
    if not lacking:
        return None
    return (
        f"No installed font has {''.join(sorted(lacking)[:12])}, so the figure shows boxes. "
        "For Chinese, Japanese or Korean install WenQuanYi Micro Hei (on Debian, "
        "fonts-wqy-microhei), and for other scripts Noto (fonts-noto-core). Then draw it again."
    )


@cache
def _best_font(characters: frozenset[str]) -> tuple[str, frozenset[str]] | None:
    """The family that has the most of these characters, and those that it has."""
    has = {
        path: frozenset(c for c in characters if ord(c) in codes)
        for path, codes in _installed().items()
    }
    if not any(has.values()):
        return None
    path = max(has, key=lambda path: len(has[path]))
    font_manager.fontManager.addfont(path)  # Matplotlib's own list may be older than the font
    return FT2Font(path).family_name, has[path]


@cache
def _installed() -> dict[str, set[int]]:
    """Each outline font's characters. TrueType comes first, since a PDF embeds it best."""
    fonts = {}
    for path in sorted(font_manager.findSystemFonts(), key=lambda p: (Path(p).suffix == ".otf", p)):
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):  # one broken font must not stop the figures
            continue
        if font.scalable:
            fonts[path] = set(font.get_charmap())
    return fonts
