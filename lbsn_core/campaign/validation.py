"""The checks of a plan's inputs against a dataset, which need no model."""

from lbsn_core.campaign.probabilities import get_target_venues, select_planned_venues
from lbsn_core.campaign.request import Goals, Target
from lbsn_core.campaign.sites import SiteComparison, compute_target_facts, resolve_category
from lbsn_core.data.dataset import Dataset
from lbsn_core.utils.errors import InputError

MAX_DISTANCE_KM = 10  # From a new venue to the nearest visited one.


def validate_plan_request(dataset: Dataset, target: Target, goals: Goals) -> SiteComparison | None:
    """Return the facts about the site of a target without history, or None.

    Raises:
        InputError: A pinned or invited id, a venue or the category is unknown, the pinned users
            outnumber the teams, or no visited venue is within `MAX_DISTANCE_KM` of a target
            without history.
    """
    dataset.user_indices([*goals.pinned, *goals.invited])
    team_count = 1
    if target.per_venue:
        team_count = len(select_planned_venues(dataset, get_target_venues(dataset, target)))
    if goals.budget is None and len(set(goals.pinned)) > goals.team_size * team_count:
        scope = " for each store" if target.per_venue else ""
        raise InputError(f"More people are pinned than the team size of {goals.team_size}{scope}.")
    resolve_category(dataset, target.category)
    if sites := compute_target_facts(dataset, target):
        own_sites = sites.table if target.venues else sites.table[:1]
        if not (own_sites["nearest_checkin_km"] <= MAX_DISTANCE_KM).any():
            raise InputError(
                f"Nobody in this dataset has checked in within {MAX_DISTANCE_KM} km of those "
                "coordinates, so there is nobody to invite. Are the latitude and longitude the "
                "right way round?"
            )
    return sites
