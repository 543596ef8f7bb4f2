"""The campaign brief: one HTML file without scripts or external resources."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from lbsn_core.campaign import findings, verdicts
from lbsn_core.campaign.backtest import BacktestReport
from lbsn_core.campaign.omissions import build_user_mask
from lbsn_core.campaign.plan import CAVEAT, Plan
from lbsn_core.campaign.selection import LIST_TITLES
from lbsn_core.campaign.traits import MIN_GROUP_SIZE
from lbsn_core.campaign.window import format_date
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.labels import label_people
from lbsn_core.data.summary import count_by_weekday_and_hour
from lbsn_core.utils.arrays import Mask
from lbsn_core.utils.formatting import format_count

MAX_ROWS = 2000  # Of each list.
# The template wraps whatever names a user in these comments. Escaped data cannot contain them.
_USER_FRAGMENT = re.compile(r"<!--user (\d+)-->(.*?)<!--/user-->\s*", re.DOTALL)
_OMISSION_MARKER = "<!--omitted-->"


def render_brief(
    plan: Plan,
    report: BacktestReport | None,
    outcomes: pd.DataFrame | None,
    source: str,
    omitted_users: Collection[str] = (),
) -> str:
    """Return the HTML of `render_fragments`."""
    return _join_html(render_fragments(plan, report, outcomes, source, omitted_users))


def join_fragments(fragments: pd.DataFrame, dataset: Dataset, suppressed: Mask) -> str:
    """Return stored `fragments` as HTML, without users who are `suppressed` or not in `dataset`."""
    indices = dataset.users.index.get_indexer(fragments["user"])
    is_omitted = (fragments["user"] != "") & ((indices < 0) | suppressed[indices])
    notice = ""
    if omitted_count := fragments["user"][is_omitted].nunique():
        people = format_count(omitted_count, "person", "people")
        notice = f'<p class="notice">Not shown: {people} who may no longer be contacted.</p>'
    return _join_html(fragments[~is_omitted], notice)


def _join_html(fragments: pd.DataFrame, notice: str = "") -> str:
    return "".join(fragments["html"]).replace(_OMISSION_MARKER, notice)


def render_fragments(
    plan: Plan,
    report: BacktestReport | None,
    outcomes: pd.DataFrame | None,
    source: str,
    omitted_users: Collection[str] = (),
) -> pd.DataFrame:
    """Return the brief as consecutive rows of `html`, with all text from the data escaped.

    `user` is the id of the one person whom a row names, or "". So a stored brief can lose the rows
    of someone who opts out or is erased.

    Args:
        report: The backtest, or None if there is none.
        outcomes: The outcome table of `plan` in that backtest, or None.
        source: The dataset's name for the heading; may be empty.
        omitted_users: The ids of users whom the brief must not name, such as a control group.
    """
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["log10"] = np.log10
    profile, dataset = plan.profile, plan.probabilities.dataset
    # Visit times of fewer than MIN_GROUP_SIZE users could identify individuals.
    times = profile.local_times if profile.visitors >= MIN_GROUP_SIZE else None
    is_named = ~plan.omissions.mask & ~build_user_mask(dataset, omitted_users)
    pins = {"Always recruited": plan.goals.pinned, "Always invited": plan.goals.invited}
    venues = plan.probabilities.venue_table.assign(name=plan.probabilities.names)
    html = environment.get_template("brief.html").render(
        plan=plan,
        profile=profile,
        findings=findings,
        verdicts=verdicts,
        caveat=CAVEAT,
        format_date=format_date,
        get_user_index=dataset.users.index.get_loc,
        source=source,
        end_time=dataset.local_times.max() if "times" in dataset.features else None,
        hourly_counts=None if times is None else count_by_weekday_and_hour(times),
        select_named_rows=lambda table: table[
            is_named[dataset.users.index.get_indexer(table["user"])]
        ],
        max_rows=MAX_ROWS,
        venues=venues,
        list_titles=LIST_TITLES,
        pins={
            label: label_people(
                dataset.users[is_named & build_user_mask(dataset, user_ids)]
            ).to_dict()
            for label, user_ids in pins.items()
        },
        report=report,
        outcomes=outcomes,
    )
    # `split` gives the text before a match, then its two groups, and finally the remaining text.
    parts, rows = _USER_FRAGMENT.split(html), []
    for text, index, user_html in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
        rows += [("", text), (dataset.users.index[int(index)], user_html)]
    table = pd.DataFrame([*rows, ("", parts[-1])], columns=["user", "html"], dtype="str")
    return table[table["html"] != ""].reset_index(drop=True)
