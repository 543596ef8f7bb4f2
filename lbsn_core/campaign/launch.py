"""A plan's lists, frozen with their date and their control group."""

from dataclasses import dataclass
from datetime import UTC, date
from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import Field

from lbsn_core.campaign.holdout import (
    Sensitivity,
    compute_sensitivity,
    draw_control_group,
)
from lbsn_core.campaign.plan import Plan
from lbsn_core.campaign.selection import RECRUITS
from lbsn_core.campaign.totals import ExpectedTotal, sum_probabilities
from lbsn_core.campaign.window import Window, find_last_time
from lbsn_core.data.dataset import Dataset
from lbsn_core.utils.arrays import Indices, Mask
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.settings import Settings

# Values of the `group` column. Recruits and people invited by hand are EXEMPT: always contacted,
# and so outside the comparison.
CONTACTED, CONTROL, EXEMPT = "contacted", "control", "always contacted"
FOLLOWERS = "followers"
MAX_LAUNCH_DATE = date(2200, 1, 1)


class LaunchSettings(Settings):
    """When a campaign is sent, who is held out, and how it avoids earlier campaigns."""

    holdout: float = Field(
        default=0,
        ge=0,
        le=0.9,
        title="Control group",
        description="The share of the invitees, drawn at random, who are not contacted.",
    )
    cooldown: int = Field(
        default=30,
        ge=0,
        le=3650,
        title="Days between contacts",
        description="Leave out the people whom a saved campaign contacted within this many days.",
    )
    protect_running: bool = Field(
        default=True,
        title="Skip people in running campaigns",
        description="While a campaign with a control group runs, leave out both of its groups.",
    )
    launch_date: date | None = Field(default=None, le=MAX_LAUNCH_DATE)


@dataclass(frozen=True, eq=False)
class Launch:
    """The frozen lists of a campaign.

    Attributes:
        contacts: One row per person, with the columns of `Plan.list_contacts` and `group`.
            Erasure may drop rows later.
        followers: The `user` and `venue` of each recruit's follower who had not visited.
        window: The period in which visits count.
        launched_at: The machine's time of the launch.
        venue_labels: The target's venues by id. A new venue has the id "".
        person_count: The number of `contacts` at launch.
        forecasts: The expected visitors of `CONTACTED`, `CONTROL`, `EXEMPT` and `FOLLOWERS` over
            the whole window, as of the launch. Empty for a target without history.
        brief: The table of `render_fragments`, once the launch is stored.
    """

    contacts: pd.DataFrame
    followers: pd.DataFrame
    window: Window
    launched_at: pd.Timestamp
    venue_labels: dict[str, str]
    person_count: int
    forecasts: dict[str, ExpectedTotal]
    brief: pd.DataFrame | None = None

    @cached_property
    def control_users(self) -> list[str]:
        return self.contacts["user"][self.contacts["group"] == CONTROL].tolist()

    @cached_property
    def sensitivity(self) -> Sensitivity:
        randomised = self.contacts[self.contacts["group"] != EXEMPT]
        probabilities = randomised["probability"].to_numpy(float)
        control_count = len(self.control_users)
        return compute_sensitivity(probabilities, encode_strata(randomised), control_count)


def validate_launch(dataset: Dataset, settings: LaunchSettings) -> None:
    """Raise `InputError` for a launch date in the data's past, or a holdout without times."""
    if settings.holdout:
        dataset.require("times", "A control group")
    if settings.launch_date and "times" in dataset.features:
        last_date = find_last_time(dataset).date()
        if settings.launch_date < last_date:
            raise InputError(
                f"The launch date {settings.launch_date} is before the last check-in, on "
                f"{last_date}. The lists are chosen from those visits, so they cannot measure it."
            )


def freeze_plan(plan: Plan, settings: LaunchSettings, seed: int = 0) -> Launch:
    """Draw the control group of `plan`, and return its lists. Raises as `validate_launch`."""
    probabilities = plan.probabilities
    dataset = probabilities.dataset
    validate_launch(dataset, settings)
    window = Window.create(dataset, plan.horizon_days, settings.launch_date)
    contacts, followers = plan.list_contacts(), plan.list_followers()
    is_exempt = (contacts["list"] == RECRUITS) | contacts["user"].isin(plan.goals.invited)
    contacts = assign_groups(contacts, is_exempt.to_numpy(), settings.holdout, seed)

    forecasts = {}
    if probabilities.has_history:
        for group, rows in contacts.groupby("group"):
            chances = rows["probability"].to_numpy()
            forecasts[str(group)] = sum_probabilities(probabilities.model, chances)
        if len(followers):
            forecasts[FOLLOWERS] = plan.totals["team"]
    labels = dict(zip(probabilities.venue_table.index, probabilities.names, strict=True))
    now = pd.Timestamp.now(UTC)
    return Launch(contacts, followers, window, now, labels, len(contacts), forecasts)


def assign_groups(contacts: pd.DataFrame, is_exempt: Mask, share: float, seed: int) -> pd.DataFrame:
    """Return `contacts` with a `group` column, in which `share` of the non-exempt are `CONTROL`.

    The draw depends on `seed` and on who is listed: a rerun repeats it, and other lists of the
    same length do not lose the same ranks.
    """
    randomised = contacts[~is_exempt]
    user_hash = int(pd.util.hash_array(randomised["user"].to_numpy()).sum())
    rng = np.random.default_rng([seed, user_hash])
    groups = np.full(len(contacts), EXEMPT, object)
    is_control = draw_control_group(encode_strata(randomised), share, rng)
    groups[~is_exempt] = np.where(is_control, CONTROL, CONTACTED)
    return contacts.assign(group=pd.array(groups, "str"))


def encode_strata(contacts: pd.DataFrame) -> Indices:
    """Return a code from 0 for each row's combination of `list` and `venue`."""
    return contacts.groupby(["list", "venue"]).ngroup().to_numpy()
