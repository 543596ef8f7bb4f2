"""Statistics of a target's past visitors: counts, times, trade area and co-visited venues."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lbsn_core.campaign.probabilities import VisitProbabilities
from lbsn_core.campaign.related_venues import find_related_venues
from lbsn_core.campaign.traits import get_time_zone_suffix, has_times_of_day
from lbsn_core.data.dataset import SECONDS_PER_DAY
from lbsn_core.data.geometry import compute_coarse_centres, compute_distance_km


@dataclass(frozen=True, eq=False)
class VenueProfile:
    """A target's visit history. An attribute that needs times or coordinates is None without them.

    Attributes:
        visitors, checkins, regulars, lapsed, at_risk: Counts.
        period: The interval of `over_time`: "day", "week" or "month"; "" without times.
        time_zone_suffix: The time zone suffix for headings about `local_times`.
        over_time: By period start, the counts of `newcomers` and `returning` visitors.
        local_times: The time of each check-in at the target.
        has_hours: Whether `local_times` have times of day, not only dates.
        trade_area: Coarse grid cells, as `lat`, `lon` and the count of `visitors` centred there.
        median_km: The median distance from a visitor's centre to the target's nearest venue.
        competitors, partners: The tables of `find_related_venues`.
    """

    visitors: int
    checkins: int
    regulars: int | None
    lapsed: int | None
    at_risk: int | None
    period: str
    time_zone_suffix: str
    over_time: pd.DataFrame | None
    local_times: pd.Series | None
    has_hours: bool
    trade_area: pd.DataFrame | None
    median_km: float | None
    competitors: pd.DataFrame
    partners: pd.DataFrame

    @property
    def covisited_venues(self) -> pd.DataFrame:
        """`competitors` and `partners` in one table, by descending `lift`."""
        table = pd.concat([self.competitors, self.partners])
        return table.sort_values("lift", ascending=False, ignore_index=True)


def build_profile(probabilities: VisitProbabilities) -> VenueProfile:
    dataset, visitors = probabilities.dataset, np.flatnonzero(probabilities.visit_counts)
    timed = "times" in dataset.features and len(visitors) > 0
    period, over_time = _count_visitors_by_period(probabilities) if timed else ("", None)
    trade_area, median_km = None, None
    centres = compute_coarse_centres(dataset, visitors).dropna()
    if len(centres):
        trade_area = centres.value_counts().rename("visitors").reset_index()
        coordinates = probabilities.venue_table[["lat", "lon"]].dropna().to_numpy()
        if len(coordinates):
            distances = compute_distance_km(*centres.to_numpy().T[:, :, None], *coordinates.T)
            median_km = float(np.median(distances.min(axis=1)))
    competitors, partners = find_related_venues(dataset, probabilities.venues)
    return VenueProfile(
        visitors=len(visitors),
        checkins=int(probabilities.visit_counts.sum()),
        regulars=int(probabilities.visitor_statistics["regular"].sum()) if timed else None,
        lapsed=int(probabilities.visitor_statistics["lapsed"].sum()) if timed else None,
        at_risk=int(probabilities.visitor_statistics["at_risk"].sum()) if timed else None,
        period=period,
        time_zone_suffix=get_time_zone_suffix(dataset),
        over_time=over_time,
        local_times=dataset.local_times[probabilities.at_target] if timed else None,
        has_hours=has_times_of_day(dataset),
        trade_area=trade_area,
        median_km=median_km,
        competitors=competitors,
        partners=partners,
    )


def _count_visitors_by_period(probabilities: VisitProbabilities) -> tuple[str, pd.DataFrame]:
    """Return `VenueProfile.period`, chosen by the dataset's span, and `VenueProfile.over_time`."""
    times, at_target = probabilities.dataset.local_times, probabilities.at_target
    span = np.ptp(probabilities.dataset.seconds) / SECONDS_PER_DAY
    name, unit = ("day", "D") if span < 45 else ("week", "W") if span < 240 else ("month", "M")
    visits = probabilities.dataset.checkins.loc[at_target, ["user"]]
    visits = visits.assign(period=times[at_target].dt.to_period(unit)).drop_duplicates()
    returning = visits.duplicated("user")
    flags = pd.DataFrame({"newcomers": ~returning, "returning": returning})
    periods = pd.period_range(times.min(), times.max(), freq=unit)
    return name, flags.groupby(visits["period"]).sum().reindex(periods, fill_value=0).to_timestamp()
