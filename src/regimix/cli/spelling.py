"""The library's messages name options as Python does. This gives them the command's spelling."""

import re

_SAME = (
    "block classes cov_type covariance data design device draws edge exposure fixed future_data "
    "future_exposure future_trials initial label layer level max_iter missing model nodata "
    "overwrite pixel_size "
    "reference sample seed states step steps threads tied time training trials ties unit"
)
_FLAGS = {name: name.replace("_", "-") for name in _SAME.split()}
_FLAGS |= {"sequences": "sequence", "groups": "group", "labels": "label", "method": "interval"}
_FLAGS |= {"formulas": "formula", "names": "band", "id_column": "id"}
_NAME = "|".join(_FLAGS)
_MENTION = re.compile(
    rf"""
    "[^"]*"                                   # the user's own text, which stays as it is
    | `(?P<bare>{_NAME})=?`
    | (?<![^\s(])`?(?P<name>{_NAME})=(?:\[?"(?P<text>[\w.]+)"\]?|(?P<number>\d+(?:\.\d+)?)|True)`?
    """,
    re.VERBOSE,
)


def respelled(message: str) -> str:
    """`sequences=` becomes --sequence, and initial="free" becomes --initial free."""

    def flag(found: re.Match[str]) -> str:
        if not (name := found["bare"] or found["name"]):
            return found[0]
        return f"--{_FLAGS[name]} {found['text'] or found['number'] or ''}".rstrip()

    return _MENTION.sub(flag, message)
