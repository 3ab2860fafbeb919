"""The library's messages name options as Python does. This gives them the command's spelling."""

import re

_SAME = (
    "block classes cov_type covariance draws exposure fixed future_exposure future_trials initial "
    "level max_iter seed states step steps threads tied time trials"
)
_FLAGS = {name: name.replace("_", "-") for name in _SAME.split()}
_FLAGS |= {"sequences": "sequence", "groups": "group", "labels": "label", "method": "interval"}
_NAME = "|".join(_FLAGS)
_MENTION = re.compile(
    rf"""
    "[^"]*"                                   # the user's own text, which stays as it is
    | `(?P<bare>{_NAME})=?`
    | (?<![^\s(])`?(?P<name>{_NAME})=(?:\[?"(?P<text>[\w.]+)"\]?|(?P<number>\d+(?:\.\d+)?))`?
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
