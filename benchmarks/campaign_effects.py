"""The coverage, bias and power of campaign outcomes, over simulated campaigns.

    python benchmarks/campaign_effects.py [--campaigns 1000] [--scenario NAME]

Each campaign draws its control group with `assign_groups`, gets synthetic check-ins, and is read by
`measure_outcome`: once with no effect, and once with its stated smallest detectable effect planted.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lbsn_core.campaign.effects import Effect
from lbsn_core.campaign.launch import CONTROL, Launch, assign_groups
from lbsn_core.campaign.outcome import Outcome, measure_outcome
from lbsn_core.campaign.window import Window
from lbsn_core.data.dataset import Dataset

START = pd.Timestamp("2025-01-01", tz="UTC")
LOG_SPEND_MEAN, LOG_SPEND_DEVIATION = 3.0, 1.0


@dataclass(frozen=True)
class Scenario:
    """A list for each of `rates` at each store, with `list_length` people on each."""

    rates: tuple[float, ...]
    store_count: int
    list_length: int
    holdout: float


SCENARIOS = {
    "one list": Scenario((0.1,), 1, 1000, 0.2),
    "rare visits": Scenario((0.01,), 1, 2000, 0.2),
    "small control group": Scenario((0.15,), 1, 200, 0.05),
    "default plan": Scenario((0.05, 0.2, 0.6), 1, 50, 0.2),
    "ten stores": Scenario((0.03, 0.15, 0.6), 10, 50, 0.1),
    "tiny strata": Scenario((0.03, 0.15, 0.6), 50, 3, 0.2),
    "three visitors": Scenario((0.03,), 1, 100, 0.2),
}


def build_contacts(scenario: Scenario, rng: np.random.Generator) -> pd.DataFrame:
    """Return contacts whose probabilities vary by list, by store and by person."""
    shape = scenario.store_count, len(scenario.rates), scenario.list_length
    store, list_index, _ = np.indices(shape).reshape(3, -1)
    store_factors = rng.uniform(0.7, 1.3, shape[0]) if shape[0] > 1 else np.ones(1)
    rates = np.array(scenario.rates)[list_index] * store_factors[store]
    columns = {
        "user": [f"u{index:05}" for index in range(len(store))],
        "venue": [f"v{index:02}" for index in store],
        "list": list_index.astype(str),
        "probability": rng.beta(10 * rates, 10 * (1 - rates)),
    }
    return pd.DataFrame(columns)


def simulate_outcome(
    launch: Launch, history: Dataset, conversion: float, rng: np.random.Generator
) -> Outcome:
    """Measure `launch` if contact brings the share `conversion` of those who would not come."""
    contacts = launch.contacts
    comes_anyway = rng.random(len(contacts)) < contacts["probability"]
    is_converted = (contacts["group"] != CONTROL) & (rng.random(len(contacts)) < conversion)
    visits = history.checkins[comes_anyway | is_converted]
    visits = visits.assign(
        time=visits["time"] + np.timedelta64(20, "D"),
        amount=rng.lognormal(LOG_SPEND_MEAN, LOG_SPEND_DEVIATION, len(visits)),
    )
    return measure_outcome(launch, replace(history, checkins=pd.concat([history.checkins, visits])))


def compute_coverage(effects: list[Effect | None], truth: float) -> float:
    return float(np.mean([each.low <= truth <= each.high for each in effects if each]))


def run_scenario(scenario: Scenario, campaign_count: int) -> dict[str, float]:
    """Return one row of the results. Rates and effects are percentages."""
    rng = np.random.default_rng(0)
    contacts = build_contacts(scenario, rng)
    # One check-in per person, in the order of `contacts`.
    history = Dataset.encode_tables(contacts.assign(time=START - pd.Timedelta(days=1), amount=1.0))
    labels, is_exempt = dict.fromkeys(contacts["venue"], ""), np.zeros(len(contacts), bool)
    launches = [
        Launch(groups, contacts[:0], Window(START, 30), START, labels, len(contacts), {})
        for seed in range(campaign_count)
        for groups in [assign_groups(contacts, is_exempt, scenario.holdout, seed)]
    ]
    sensitivity = launches[0].sensitivity
    assert sensitivity.uplift and sensitivity.baseline
    uplift, conversion = sensitivity.uplift, sensitivity.uplift / (1 - sensitivity.baseline)
    null = [simulate_outcome(launch, history, 0, rng) for launch in launches]
    planted = [simulate_outcome(launch, history, conversion, rng) for launch in launches]
    effects = [outcome.effect for outcome in planted]
    spend_uplift = uplift * np.exp(LOG_SPEND_MEAN + LOG_SPEND_DEVIATION**2 / 2)
    shares = {
        "covers 0": compute_coverage([outcome.effect for outcome in null], 0),
        "spend covers 0": compute_coverage([outcome.spend_effect for outcome in null], 0),
        "planted": uplift,
        "mean estimate": np.mean([effect.estimate for effect in effects if effect]),
        "covers planted": compute_coverage(effects, uplift),
        "spend covers": compute_coverage([each.spend_effect for each in planted], spend_uplift),
        "power": np.mean([effect.low > 0 for effect in effects if effect]),
    }
    sizes = {"people": len(contacts), "control": sensitivity.control_count}
    return sizes | {name: round(100 * float(share), 1) for name, share in shares.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--campaigns", type=int, default=1000)
    parser.add_argument("--scenario", choices=SCENARIOS, action="append")
    arguments = parser.parse_args()
    names = arguments.scenario or SCENARIOS
    rows = {name: run_scenario(SCENARIOS[name], arguments.campaigns) for name in names}
    print(pd.DataFrame.from_dict(rows, orient="index").to_markdown())


if __name__ == "__main__":
    main()
