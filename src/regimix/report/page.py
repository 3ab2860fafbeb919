"""The parts of a self-contained page. Each escapes the plain text that it is given."""

import base64
import io
import os
import warnings
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from ..atomic import replacing
from ..fitting.markup import Html, notices, table, tag

__all__ = ["Html", "facts", "figure", "notices", "paragraph", "section", "table", "write"]

_PIXELS_PER_INCH = 100  # on the page; rasterised parts hold twice as many, for dense screens
_HEAD = Html(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">"
)


def section(title: str, *parts: str) -> Html:
    return tag("section", tag("h2", title), *parts)


def paragraph(text: str) -> Html:
    return tag("p", text)


def facts(values: Mapping[str, Any]) -> Html:
    """A strip of headline figures, by name."""
    return tag("dl", *(tag("div", tag("dt", name), tag("dd", x)) for name, x in values.items()))


def figure(picture: Figure, caption: str) -> Html:
    """Embedded as SVG. The browser sets its text, and so finds a font for any script."""
    svg = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "regimix"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        picture.savefig(svg, format="svg", dpi=2 * _PIXELS_PER_INCH, metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    width = f"{picture.get_figwidth() * _PIXELS_PER_INCH:.0f}"
    image = tag("img", src=source, alt=caption, width=width)
    return tag("figure", image, tag("figcaption", caption))


def write(path: str | os.PathLike[str], title: str, *parts: str) -> None:
    """Write the page whole or not at all. It needs no network and no script."""
    sheet = Html(files(__package__).joinpath("page.css").read_text(encoding="utf-8"))
    head = tag("head", _HEAD, tag("title", title), tag("style", sheet))
    page = tag("html", head, tag("body", tag("h1", title), *parts), lang="en")
    with replacing(path) as handle:
        handle.write(f"<!DOCTYPE html>\n{page}\n")
