"""The parts of a self-contained page. Each escapes the plain text that it is given."""

import base64
import io
import os
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from matplotlib.figure import Figure

from ..atomic import replacing
from ..fitting.markup import Html, notices, table, tag

__all__ = ["Html", "facts", "figure", "notices", "paragraph", "section", "table", "write"]

_PIXELS_PER_INCH = 100  # on the page; a picture holds twice as many, for dense screens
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
    png = io.BytesIO()
    picture.savefig(png, format="png", dpi=2 * _PIXELS_PER_INCH, metadata={"Software": None})
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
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
