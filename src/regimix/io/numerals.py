"""Turn columns of text into numbers, settling what points and commas mean."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "missing", ".", "-", "--", "?"}
_NUMERALS = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}(?P<thousands>[{other}' ])\d{{3}}((?P=thousands)\d{{3}})*)"
        rf"([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|[+-]?inf(inity)?"
    )
    for mark, other in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans("−\u00a0\u2009\u202f\u2019", "-   '")


def parse_numbers(
    text: pd.DataFrame,
    decimal: str | None,
    declared: Sequence[str],
    *,
    prefer_point: bool,
    notes: list[str],
) -> pd.DataFrame:
    """Read all columns with the one decimal mark that fits every cell."""
    codes, cells = pd.factorize(text.to_numpy().ravel())  # each distinct cell is parsed once
    plain = [cell.translate(_TYPOGRAPHY).strip().lower() for cell in cells]
    if codes_for_gaps := {code.strip().lower() for code in declared}:
        plain = ["" if cell in codes_for_gaps else cell for cell in plain]

    def place(cell: int) -> str:
        row, column = divmod(int(np.argmax(codes == cell)), text.shape[1])
        return f'Column "{text.columns[column]}" is "{cells[cell]:.40}" in row {row + 1}'

    matches = {
        mark: {i: _NUMERALS[mark].fullmatch(c) for i, c in enumerate(plain) if c not in MISSING}
        for mark in decimal or ".,"
    }
    misfits = {mark: [i for i in found if not found[i]] for mark, found in matches.items()}
    mark = min(misfits, key=lambda mark: len(misfits[mark]))
    if misfits[mark]:
        raise ValueError(
            f'{place(misfits[mark][0])}, which is not a number with the decimal mark "{mark}". '
            "Correct the cell, or empty it if the value is missing. "
            "Delete any row that is not data, such as a title, units or totals."
        )
    if misfits == {".": [], ",": []}:
        for i in matches[mark]:
            if "," in plain[i] or ("." in plain[i] and not prefer_point):
                raise ValueError(
                    f"{place(i)}, and no cell shows whether that mark is for decimals or "
                    'thousands. Pass --decimal "." or --decimal "," to give the decimal mark.'
                )

    values, thousands = np.full(len(cells), np.nan), set()
    for i, match in matches[mark].items():
        if match and match["thousands"]:
            thousands.add(match["thousands"])
            plain[i] = plain[i].replace(match["thousands"], "")
        values[i] = float(plain[i].replace(",", "."))
    if mark == "," and not decimal:
        notes.append('Read "," as the decimal mark.')
    notes += [f'Read "{symbol}" as a thousands mark.' for symbol in sorted(thousands)]
    for i in np.flatnonzero(np.isnan(values)).tolist():
        if plain[i] not in ("", "na", "nan"):
            notes.append(f'{place(i)}; read every "{cells[i]}" as missing.')
    for code in codes_for_gaps:  # -999 also stands for -999,00
        values[values == pd.to_numeric(code.replace(",", "."), errors="coerce")] = np.nan
    return pd.DataFrame(values[codes].reshape(text.shape), columns=text.columns)
