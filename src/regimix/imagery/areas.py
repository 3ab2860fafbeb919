"""The table of areas: what the map shows, and what a reference sample makes of that."""

import numpy as np
import pandas as pd

from ..arrays import Floats, Integers
from .classify import UNCLASSIFIED, Verdicts
from .estimator import estimate_areas
from .fields import Fields, some
from .grid import Grid
from .reference import Reference
from .tables import codes

NO_INTERVAL = (
    "The areas are those on the map, whose errors bias them. An interval needs the true class of "
    "a random sample of fields: draw one with the option `sample`, fill in sample.csv, and give "
    "it as `reference`."
)


def mapped(
    table: pd.DataFrame, names: list[str], fields: Fields, grid: Grid, notes: list[str]
) -> pd.DataFrame:
    """A row for each class, and a last one for the ground that has none."""
    parts = table[["code", "pixels", "hectares"]].assign(fields=1, share=fields.extent)
    totals = parts.groupby("code").sum().reindex([*range(1, len(names) + 1), 0], fill_value=0)
    totals.loc[0, ["share", "hectares"]] += np.array(fields.void)
    if grid.even_hectares is None:
        totals["share"] = totals["hectares"]
    elif np.isnan(grid.even_hectares):
        totals["hectares"] = np.nan
        notes.append("The scene is not georeferenced, so hectares need its `pixel_size`.")
    totals["share"] /= totals["share"].sum()
    totals = totals.reset_index().set_axis(pd.Index([*names, UNCLASSIFIED], name="class"))
    return totals[["code", "fields", "pixels", "hectares", "share"]]


def with_estimates(
    totals: pd.DataFrame,
    hectares: Floats,
    verdicts: Verdicts,
    reference: Reference,
    level: float,
    notes: list[str],
) -> pd.DataFrame:
    """Add the estimates' columns, and rows for classes that only the sample has."""
    estimates = estimated(hectares, verdicts, reference, level)
    notes.append(
        f"The estimates and their {100 * level:g}% intervals come from a {reference.design} random "
        f"sample of {len(reference.positions):,} fields, and share out all of the fields' area."
    )
    if not verdicts.named and estimates.index.isin(totals.index).any():
        estimates = estimates.rename("reference {}".format)  # crop 1 is not cluster 1
    new = estimates.index.difference(totals.index, sort=False)
    if len(new) and verdicts.named:
        notes.append(f"The sample has classes that the map lacks: {some(new)}.")
    whole = dict.fromkeys(["code", "fields", "pixels"], "Int64")
    return totals.astype(whole).reindex(totals.index.append(new)).join(estimates)


def estimated(
    hectares: Floats, verdicts: Verdicts, reference: Reference, level: float
) -> pd.DataFrame:
    """A row for each class of the sample, and for those of the map if labels named them."""
    seen = pd.Index(reference.truth).astype(str)
    spelling = {name.casefold(): name for name in [*seen[::-1], *verdicts.names]}  # it was typed
    seen = seen.map(lambda name: name if name in verdicts.names else spelling[name.casefold()])
    names = pd.Index(dict.fromkeys([*verdicts.names * verdicts.named, *sorted(seen)]), name="class")
    truth = (seen.to_numpy()[:, None] == names.to_numpy()).astype(float)
    # The sample may have given the labels too, and a field must not predict itself.
    labelled = verdicts.held_out.any(axis=1, keepdims=True)
    posterior = np.where(labelled, verdicts.held_out, verdicts.posterior)
    if verdicts.named:
        posterior[~posterior.any(axis=1)] = hectares @ posterior / (hectares @ posterior).sum()
        predicted = np.pad(posterior, [(0, 0), (0, len(names) - len(verdicts.names))])
    else:
        predicted = _cluster_shares(codes(posterior), reference.positions, truth)
    frame = np.flatnonzero(hectares)
    sampled = np.searchsorted(frame, reference.positions)
    rows = estimate_areas(
        hectares[frame], predicted[frame], sampled, truth, reference.stratum, reference.sizes, level
    )
    return pd.DataFrame(rows.T, names, ["estimate", "se", "lower", "upper"])


def _cluster_shares(cluster: Integers, sampled: Integers, truth: Floats) -> Floats:
    """Predict a field's class by the other sampled fields of its cluster."""
    counts = np.zeros((cluster.max() + 1, truth.shape[1]))
    np.add.at(counts, cluster[sampled], truth)
    votes = counts[cluster] + 0.5 / truth.shape[1]  # half a field, for a cluster with no others
    votes[sampled] -= truth
    return votes / votes.sum(axis=1, keepdims=True)
