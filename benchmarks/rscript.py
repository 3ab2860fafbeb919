"""Peers in R. Each is left out unless some Rscript on the PATH has its package."""

import os
import subprocess
from functools import cache
from shutil import which

from harness import Command, Seconds

# R's compiler works on the first calls, so quick ones are repeated.
_TIMED = """
seconds <- numeric()
while (length(seconds) < 25 && sum(seconds) < 0.5) {
  began <- Sys.time()
  work()
  seconds <- c(seconds, as.numeric(Sys.time() - began, units = "secs"))
}
cat("", median(seconds))
"""


def process(package, code, *arguments):
    """A whole process that runs `code`, with `arguments` as `given`. Gives a Race its `peers`."""
    code = f"suppressMessages(library({package})); given <- commandArgs(TRUE)\n{code}"
    lines = [word for line in code.splitlines() if line for word in ("-e", line)]
    found = _rscript_with(package)
    return {package: Command([found, *lines, *arguments])} if found else {}


def call(package, code, *arguments):
    """As `process`, but only a call of the `work()` that `code` defines is timed."""
    return {
        name: cache(lambda run=run: Seconds(run().split()[-1]))
        for name, run in process(package, code + _TIMED, *arguments).items()
    }


@cache
def _rscript_with(package):
    probe = f"quit(status = !nzchar(system.file(package = '{package}')))"
    found = filter(None, (which("Rscript", path=folder) for folder in os.get_exec_path()))
    return next((r for r in found if not subprocess.call([r, "-e", probe])), None)
