"""What features.py runs for each feature, through each interface that has it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import lbsn
from benchmarks.feature_fixture import NAME, Session, Shop, run_app, upload_files
from lbsn_core.data.screening import Overrides, screen_dataset
from lbsn_core.evaluation.figures import write_figures
from lbsn_core.methods.forecast import Forecast
from lbsn_core.services.campaign_store import CampaignStore
from lbsn_core.services.models import ModelEntry, delete_model
from lbsn_core.storage.workspace import Workspace
from lbsn_ui.components.experiments import TASK_TITLES

type Case = Callable[[Session], object]
STORE_COUNT = 20
SITES = (52.48, -1.9), (52.46, -1.93)


@dataclass(frozen=True)
class Feature:
    """`prepare` fills the shop's shared caches, and `set_up` the session. Neither is timed."""

    api: Case | None = None
    command: Case | None = None
    page: Case | None = None
    prepare: Callable[[Shop], object] = lambda _: None
    set_up: Case = lambda _: None


def format_options(option: str, values: Any) -> list[str]:
    return [f"--{option}={value}" for value in values]


def fit_method(name: str, session: Session) -> None:
    shop = session.shop
    if name == "forecast":  # It is stored for the features that use it, and must not be reused.
        delete_model(Workspace(shop.root), shop.dataset.digest, ModelEntry(Forecast()))
    lbsn.fit(shop.dataset, name, threads=1, workspace=shop.root if name == "forecast" else None)


def get_forecast(shop: Shop) -> lbsn.Model:
    return shop.forecast


def load_on_page(session: Session, is_append: bool) -> None:
    app = session.open_page("data")
    session.restart_timer()
    upload_files(app, [session.shop.next_month] if is_append else session.shop.files)
    session.click(app, f"Add to {NAME}" if is_append else "Load")


def append_month(session: Session) -> None:
    lbsn.append(NAME, session.shop.next_month)


def roll_back_on_page(session: Session) -> None:
    app = session.open_page("data", tab="Versions")
    session.restart_timer()
    session.click(app, "Roll back to")
    session.click(app, "Use version")


def submit_on_page(session: Session, app: Any, text: str, *labels: str) -> None:
    session.restart_timer()
    app.text_area[0].set_value(text)
    for label in labels:
        session.click(app, label)


def erase_on_page(session: Session) -> None:
    app = session.open_page("data", tab="Erase a person")
    submit_on_page(session, app, session.shop.users[0], "See what would be erased", "Erase")


def list_addresses(session: Session) -> list[str]:
    return [f"{user}@example.org" for user in session.shop.users[::10]]


def suppress_on_page(session: Session) -> None:
    app = session.open_page("find_people")
    session.click(app, "Do not contact")
    submit_on_page(session, app, "\n".join(list_addresses(session)), "Add to the list")


def open_draft(session: Session, options: dict[str, Any], **query_params: str) -> Any:
    workspace = Workspace(session.root)
    options = {"venue": session.shop.top_venues[0], "holdout": 0.2, **options}
    CampaignStore(workspace, workspace.find_dataset(NAME)).edit("0123abcd", {}, options)
    return session.open_page("campaign", campaign="0123abcd", **query_params)


def list_stores(session: Session) -> list[str]:
    return session.shop.top_venues[:STORE_COUNT]


def plan_on_page(session: Session, **query_params: str) -> Any:
    options = {"kind": "chain", "venues": list_stores(session), "per_venue": True}
    return open_draft(session, options, **query_params)


def plan_by_command(session: Session, *arguments: str) -> None:
    stores = format_options("venue", list_stores(session))
    session.run_command("campaign DATA --per-venue --no-backtest", *stores, *arguments)


def launch_campaign(session: Session) -> None:
    lbsn.launch_campaign(NAME, "Spring", list_stores(session), per_venue=True, holdout=0.2)


def finish_campaign(session: Session) -> None:
    launch_campaign(session)
    append_month(session)


def open_outcome(session: Session) -> None:
    workspace = Workspace(session.root)
    (summary,) = CampaignStore(workspace, workspace.find_dataset(NAME)).list_summaries()
    session.open_page("campaign", campaign=summary.key)


def recommend_on_page(session: Session) -> None:
    app = session.open_page("find_people", view="Venues for everyone")
    session.click(app, "Find venues for everyone")


def compare_on_page(session: Session, is_import: bool) -> None:
    task = TASK_TITLES["new-customers" if is_import else "venues"]  # A URL holds the label.
    query_params = {"methods": "nbi", "compare-tasks": task}
    query_params["own-model"] = str(is_import).lower()
    app = session.open_page("compare_rankings", **query_params)
    session.restart_timer()
    if is_import:
        upload_files(app, [session.shop.scores_file])
        session.click(app, "Add model")
    session.click(app, "Compare")
    run_app(app)


def compare_methods(session: Session, task: str = "venues", **options: Any) -> Any:
    dataset = session.shop.dataset
    return lbsn.evaluate(dataset, "nbi", task=task, threads=1, workspace=session.root, **options)


def draw_figures(session: Session) -> None:
    write_figures(compare_methods(session), session.directory / "figures")


_FITTED_METHODS = "forecast", "geowalk", "ials", "bpr", "item-knn", "lightgcn", "usg"
_SITE_TEXTS = [f"{lat},{lon}" for lat, lon in SITES]
FEATURES = {
    "till export": Feature(
        lambda s: lbsn.Workspace().save_dataset(lbsn.read(*s.shop.files), "Copy"),
        lambda s: s.run_command(
            "prepare --save Copy {} --friends {} --venues {} --users {}".format(*s.shop.files)
        ),
        partial(load_on_page, is_append=False),
    ),
    "screening": Feature(
        lambda s: screen_dataset(s.shop.dataset, Overrides(), ()),
        page=lambda s: s.open_page("data", tab="Shared ids and dates"),
    ),
    **{f"fit {name}": Feature(partial(fit_method, name)) for name in _FITTED_METHODS},
    "tuning attempt": Feature(page=lambda s: s.click(s.open_page("train"), "Train")),
    "visitors, 100 venues": Feature(
        lambda s: lbsn.visitors(s.shop.forecast, s.shop.top_venues),
        lambda s: s.run_command("visitors DATA", *format_options("venue", s.shop.top_venues)),
        prepare=get_forecast,
    ),
    "sites": Feature(
        lambda s: lbsn.sites(s.shop.dataset, SITES, category="Café"),
        lambda s: s.run_command("sites DATA --category Café", *format_options("site", _SITE_TEXTS)),
        lambda s: open_draft(s, {"kind": "new", "category": "Café", "sites": _SITE_TEXTS}),
        get_forecast,
    ),
    "append": Feature(
        append_month,
        lambda s: s.run_command("append", NAME, s.shop.next_month),
        partial(load_on_page, is_append=True),
    ),
    "rollback": Feature(
        lambda _: lbsn.rollback(NAME),
        lambda s: s.run_command("rollback", NAME),
        roll_back_on_page,
        set_up=append_month,
    ),
    "erase": Feature(
        lambda s: lbsn.erase(s.shop.users[0]),
        lambda s: s.run_command("erase --yes --user", s.shop.users[0]),
        erase_on_page,
    ),
    "suppress a tenth": Feature(
        lambda s: lbsn.suppress(NAME, add=list_addresses(s)),
        lambda s: s.run_command("suppress", NAME, *format_options("add", list_addresses(s))),
        suppress_on_page,
        get_forecast,
    ),
    "per-venue plan": Feature(
        lambda s: lbsn.campaign(s.shop.forecast, list_stores(s), per_venue=True).people,
        plan_by_command,
        plan_on_page,
        get_forecast,
    ),
    "launch and mailing": Feature(
        launch_campaign,
        lambda s: plan_by_command(s, "--holdout=0.2", "--save=Spring", "--mailing=mailing.csv"),
        lambda s: s.click(plan_on_page(s, tab="Launch"), "Launch campaign"),
        get_forecast,
    ),
    "outcome": Feature(
        lambda _: lbsn.measure_campaign("Spring"),
        lambda s: s.run_command("outcome Spring"),
        open_outcome,
        get_forecast,
        finish_campaign,
    ),
    "recommend, one user": Feature(
        lambda s: lbsn.recommend(s.shop.forecast, s.shop.users[0]),
        lambda s: s.run_command("recommend DATA --user", s.shop.users[0]),
        lambda s: s.open_page("find_people", view="Venues for a user"),
        get_forecast,
    ),
    "recommend, all": Feature(
        lambda s: lbsn.recommend(s.shop.forecast),
        lambda s: s.run_command("recommend DATA --out venues.csv"),
        recommend_on_page,
        get_forecast,
    ),
    "rank all venues, nbi": Feature(
        lambda s: lbsn.rank(lbsn.fit(s.shop.dataset, "nbi"), "new-customers", None),
        lambda s: s.run_command(
            "rank DATA --method nbi --task new-customers --all-venues --out people.csv"
        ),
    ),
    "venues task": Feature(
        compare_methods,
        lambda s: s.run_command("evaluate DATA --method nbi --task venues --threads 1"),
        partial(compare_on_page, is_import=False),
    ),
    "split": Feature(
        lambda s: lbsn.split(s.shop.dataset, out=s.directory / "split"),
        lambda s: s.run_command("split DATA --out split"),
    ),
    "imported scores": Feature(
        lambda s: compare_methods(s, "new-customers", scores={"mine": s.shop.scores_file}),
        lambda s: s.run_command(
            "evaluate DATA --method nbi --task new-customers --threads 1",
            f"--scores=mine={s.shop.scores_file}",
        ),
        partial(compare_on_page, is_import=True),
        lambda shop: shop.scores_file,
    ),
    "figures": Feature(
        draw_figures,
        lambda s: s.run_command("evaluate DATA --method nbi --task venues --figures figures"),
        lambda s: s.open_page("compare_rankings"),
        set_up=compare_methods,
    ),
}
