"""Time every public operation beside its fastest peer, and print Markdown tables."""

import argparse
import pkgutil
import re
import secrets
import tempfile
import warnings
import zlib
from importlib import import_module
from itertools import groupby
from pathlib import Path

import harness
import numpy as np

SECTIONS = [module.name for module in pkgutil.iter_modules([str(Path(__file__).with_name("rows"))])]


def duration(seconds):
    return f"{seconds:,.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def line(row, seed):
    """A row's cells, and whether it reached its bar."""
    rng = np.random.default_rng([seed, zlib.crc32(row.name.encode())])
    with tempfile.TemporaryDirectory() as folder:
        ours, peers, peak, fault = harness.run(row.make(rng, Path(folder)))
    cells, reached = ["none", "", ""], True
    if peers:
        fastest = min(peers, key=peers.get)
        ratio = peers[fastest] / ours
        reached = ratio >= row.bar
        shown = f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:#.2g}×"
        cells = [fastest, duration(peers[fastest]), shown if reached else f"**{shown}**"]
    memory = f"{peak / 1e6:,.0f} MB" if peak >= 1e7 else f"{peak / 1e6:.1f} MB"
    name = row.name if fault is None else f"{row.name} (**check failed** {fault})"
    return [name, duration(ours), *cells, memory], reached and fault is None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"some of: {', '.join(SECTIONS)}")
    parser.add_argument("--only", default="", help="a pattern for the rows' names")
    parser.add_argument(
        "--seed", type=int, default=secrets.randbelow(10**6), help="fresh by default"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for section in (sections := options.sections or SECTIONS):
        import_module(f"rows.{section}")
    rows = [row for name in sections for row in harness.ROWS if row.section == name]
    rows = [row for row in rows if re.search(options.only, row.name)]
    missed = []
    for section, own in groupby(rows, lambda row: row.section):
        print(f"\n### {import_module(f'rows.{section}').__doc__.splitlines()[0].rstrip('.')}\n")
        print("| Work | regimix | Fastest peer | Its time | Ratio | Memory |\n" + "|---" * 6 + "|")
        for row in own:
            cells, reached = line(row, options.seed)
            print(f"| {' | '.join(cells)} |", flush=True)
            missed += [row] * (not reached)
    print(f"\nWith seed {options.seed}, {len(missed)} of {len(rows)} rows miss a bar or a check.")


if __name__ == "__main__":
    main()
