"""A leading apostrophe keeps text as it is, both in a spreadsheet and in our reader."""

import re

_FORMULA = re.compile(r"[=@]|[+-](?![-+/]*\Z|[\d.,]+([eE][+-]?\d+)?\Z)")


def escape(text: str) -> str:
    return "'" + text if _is_fragile(text) else text


def unescape(cell: str) -> str:
    """Undo `escape`; any other cell only loses the spaces around it."""
    return cell[1:] if cell.startswith("'") and _is_fragile(cell) else cell.strip()


def _is_fragile(text: str) -> bool:
    # Looking past apostrophes keeps the labels =a and '=a apart.
    bare = text.lstrip("'")
    return bare != bare.strip() or bool(_FORMULA.match(bare))
