"""The file that goes to whoever sends a launched campaign."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from lbsn_core.campaign.launch import CONTROL, Launch
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.suppression import find_suppressed_users
from lbsn_core.utils.formatting import format_count


@dataclass(frozen=True, eq=False)
class Mailing:
    """The people to contact, and how many of the frozen lists can no longer be contacted.

    Attributes:
        table: One row per person: `user`, `venue`, `venue_name`, `list`, and then the columns of
            the users file under its own headers.
        suppressed_count: Those who have opted out, or were suppressed, since the launch.
        unknown_count: Those whom the dataset no longer holds, as after a rollback.
    """

    table: pd.DataFrame
    suppressed_count: int
    unknown_count: int

    def describe(self) -> str:
        """Return the number of people to contact, and of those who are left out."""
        text = f"The mailing file has {format_count(len(self.table), 'person', 'people')}."
        if self.suppressed_count:
            text += f" It leaves out {self.suppressed_count:,} who opted out after the launch."
        if self.unknown_count:
            text += f" It leaves out {self.unknown_count:,} whom the data no longer holds."
        return text


def build_mailing(launch: Launch, dataset: Dataset, suppressed_entries: Iterable[str]) -> Mailing:
    """Return the frozen lists without the control group, with the details that `dataset` has now.

    Consent and `suppressed_entries` (ids or addresses) also apply as they are now.
    """
    contacts = launch.contacts[launch.contacts["group"] != CONTROL]
    indices = dataset.users.index.get_indexer(contacts["user"])
    is_known = indices >= 0
    is_suppressed = is_known & find_suppressed_users(dataset, suppressed_entries).mask[indices]
    table = contacts.loc[is_known & ~is_suppressed, ["user", "venue", "list"]]
    table.insert(2, "venue_name", table["venue"].map(launch.venue_labels))
    table = table.reset_index(drop=True)
    details = dataset.users.loc[table["user"]].reset_index()
    for role, column in details.items():
        header = dataset.user_headers.get(role, role)
        if role == "user" and header.casefold() == "user":
            continue
        while header in table:
            header = f"user_{header}"
        table[header] = column
    return Mailing(table, int(is_suppressed.sum()), int((~is_known).sum()))
