"""Creation of campaign plans from a fitted forecast."""

from collections.abc import Iterable
from functools import cached_property, lru_cache, partial

import numpy as np

from lbsn_core.campaign.omissions import find_omissions
from lbsn_core.campaign.plan import Plan
from lbsn_core.campaign.probabilities import predict_target_visits
from lbsn_core.campaign.request import Goals, Target
from lbsn_core.campaign.store_selection import create_selector
from lbsn_core.campaign.validation import validate_plan_request
from lbsn_core.methods.base import Model
from lbsn_core.methods.forecast import ForecastModel
from lbsn_core.utils.arrays import Floats
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.formatting import format_count
from lbsn_core.utils.run import Run

_BASELINE_VENUE_COUNT = 24


class Planner:
    """Creates plans from one fitted forecast. `seed` breaks ties and samples baseline venues.

    A chain's venues are predicted on up to `threads` threads (default: all cores).

    Raises:
        InputError: `model` is not a forecast.
    """

    def __init__(self, model: Model, seed: int = 0, threads: int | None = None) -> None:
        if not isinstance(model, ForecastModel):
            raise InputError(
                "A campaign needs probabilities, which only the forecast method gives."
            )
        self.model, self.seed = model, seed
        predict = partial(predict_target_visits, model, threads=threads or Run().threads)
        self._predict_visits = lru_cache(maxsize=2)(predict)

    def create_plan(
        self,
        target: Target,
        goals: Goals,
        *,
        suppressed_entries: Iterable[str] = (),
        recently_contacted: Iterable[str] = (),
    ) -> Plan:
        """Create the plan for `target` and `goals`.

        No list names a user without consent, one that an id or address in `suppressed_entries`
        matches, or one whose id is in `recently_contacted`.

        Raises:
            InputError: A venue or a pinned id is unknown, a new venue does not fit the dataset, a
                user's cost is invalid, or the pinned users exceed the team size or the budget.
        """
        dataset, horizon = self.model.dataset, self.model.horizon_days
        sites = validate_plan_request(dataset, target, goals)
        omissions = find_omissions(dataset, goals, suppressed_entries, recently_contacted)
        probabilities = self._predict_visits(target.model_copy(update={"per_venue": False}))
        stores = probabilities.stores if target.per_venue else [probabilities]
        selector = create_selector(stores, goals, self.seed, omissions.mask, target.per_venue)
        # The model's notices are about totals, which a target without history lacks.
        notices = [*self.model.list_notices()] if probabilities.has_history else []
        if unvisited_count := len(probabilities.venues) - len(probabilities.planned_venues):
            venues = format_count(unvisited_count, "venue")
            notices.append(f"The plan leaves out {venues} of this chain with no check-in yet.")
        facts = horizon, probabilities, sites, notices, omissions
        return Plan(target, goals, *facts, selector, lambda: self._baseline_probabilities)

    @cached_property
    def _baseline_probabilities(self) -> Floats:
        """Each user's mean probability of a first visit, over venues sampled by popularity."""
        dataset, rng = self.model.dataset, np.random.default_rng(self.seed)
        venues = rng.choice(dataset.visited.indices, _BASELINE_VENUE_COUNT)
        is_new = dataset.visitors[venues].toarray().T == 0
        probabilities = self.model.scores(np.arange(dataset.n_users), venues)
        return (probabilities * is_new).sum(axis=1) / np.maximum(is_new.sum(axis=1), 1)
