"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """Give a text handle whose content replaces `path` only if the block ends without error."""
    target = Path(path)
    if target.is_char_device() or target.is_fifo():  # such as /dev/null: nothing to replace
        with target.open("w", encoding="utf-8", newline="") as handle:
            yield handle
        return
    target = target.resolve()  # write through a link, and leave the link
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("x", encoding="utf-8", newline="") as handle:
            if target.exists():
                shutil.copymode(target, draft)
            yield handle
            handle.flush()
            os.fsync(handle.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # name the user's file
    finally:
        draft.unlink(missing_ok=True)
