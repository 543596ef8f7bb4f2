"""The comparison of candidate sites for a new venue."""

from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from lbsn_core.campaign.request import Site, SiteQuery, Target
from lbsn_core.campaign.sites import SiteComparison, compute_site_facts, compute_target_facts
from lbsn_core.data.dataset import Dataset
from lbsn_core.io.lists import read_rows
from lbsn_core.io.roles import infer_by_name
from lbsn_core.io.sources import unpack_source
from lbsn_core.io.table import make_column_names
from lbsn_core.services.options import normalise_options
from lbsn_core.utils.errors import InputError


def compare_sites(dataset: Dataset, **options: Any) -> SiteComparison:
    """Validate the fields of `SiteQuery`, also under their command-line names, and count."""
    return compute_site_facts(dataset, SiteQuery(**normalise_site_options(options)))


def compare_target_sites(dataset: Dataset, target: Target) -> SiteComparison | None:
    """Compare a new venue's site with `target.sites`. Return None for any other target."""
    return compute_target_facts(dataset, target)


def normalise_site_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return `options` with tuples under `sites` and `stores`.

    `site` or `sites` is one value that `Site` accepts, a list of them, or a DataFrame with `lat`,
    `lon` and optionally `name`.
    """
    normalised = dict(options)
    for name in normalised.keys() & {"site", "sites"}:
        value = normalised[name]
        if isinstance(value, pd.DataFrame):
            table = value.filter(list(Site.model_fields))
            normalised[name] = [row.dropna().to_dict() for _, row in table.iterrows()]
        elif isinstance(value, tuple | list) and value and isinstance(value[0], Real):
            normalised[name] = [value]
    return normalise_options(normalised, {"site": "sites", "store": "stores"})


def read_site_list(path: Path) -> list[Site]:
    """Read a site from each row of a table with the columns lat, lon and optionally name.

    Without a header, the columns are in that order. Raises `InputError` if the file is unreadable
    or a row is not a site.
    """
    rows, header = read_rows(unpack_source(path)[0], ["lat", "lon"])
    if header:
        named = rows[list(header)].set_axis(make_column_names(header.values(), len(header)), axis=1)
        columns = infer_by_name(named, "venues")
        if not {"lat", "lon"} <= columns.keys():
            raise InputError(f"{path} needs the columns lat and lon.")
        # Cells beyond the header are the rest of an unquoted name, or show decimal commas.
        surplus = rows.loc[:, max(header, key=list(rows).index) :].iloc[:, 1:]
        name = columns.get("name") or columns.get("venue")
        rows = named[[columns["lat"], columns["lon"], *filter(None, [name])]].join(surplus)
    sites = []
    for line, *cells in rows.itertuples():
        position = [cell.replace(",", ".") for cell in cells[:2]]
        try:
            sites.append(Site.parse_text(",".join([*position, *cells[2:]]).rstrip(",")))
        except InputError as error:
            raise InputError(f"Line {line} of {path}: {error.message}") from None
    return sites
