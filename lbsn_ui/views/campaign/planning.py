"""A draft: its settings, and the plan that they give."""

from functools import partial

import streamlit as st

from lbsn_core.campaign import findings
from lbsn_core.campaign.backtest import can_backtest
from lbsn_core.campaign.launch import freeze_plan
from lbsn_core.campaign.plan import CAVEAT, Plan
from lbsn_core.campaign.planner import Planner
from lbsn_core.campaign.saved import CampaignRequest
from lbsn_core.methods.forecast import Forecast
from lbsn_core.services.campaign_store import Conflicts
from lbsn_core.services.campaigns import BacktestJob, Campaign, backtest_plans
from lbsn_core.services.models import ModelEntry
from lbsn_core.utils.run import Run
from lbsn_ui.components.downloads import show_download_button, show_table_downloads
from lbsn_ui.components.people import show_notices
from lbsn_ui.components.pickers import get_model_cache_key, get_trained_model
from lbsn_ui.components.suppression import show_suppression_editor
from lbsn_ui.shell.context import EmptyState, Page
from lbsn_ui.shell.frame import show_errors
from lbsn_ui.shell.progress import ensure_job_result
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.campaign import tabs
from lbsn_ui.views.campaign.backtest import show_backtest, show_openings
from lbsn_ui.views.campaign.candidates import show_candidates
from lbsn_ui.views.campaign.directory import format_campaign_file_stem
from lbsn_ui.views.campaign.draft import Editor
from lbsn_ui.views.campaign.inputs import pick_request
from lbsn_ui.views.campaign.launch import show_launch_button, show_launch_inputs
from lbsn_ui.views.campaign.sites import show_site_comparison

_RECRUIT, _EXPLORE, _INVITE = "Whom to recruit", "Explore recruits", "Whom to invite"
_PROFILE, _BACKTEST, _LAUNCH = "Venue profile", "How far to trust it", "Launch"
# A phone would otherwise hide the last tabs, which include the only way to launch.
_WRAP_TABS = "<style>[role=tablist] { flex-wrap: wrap; row-gap: 0 }</style>"


def show_draft(page: Page, editor: Editor) -> None:
    """Show the settings, the plan's tabs and its downloads."""
    request, summary = pick_request(page, editor)
    file_stem = format_campaign_file_stem(page, editor)
    with summary:
        show_site_comparison(page, request.target, file_stem)
    conflicts = editor.store.list_conflicts(page.dataset, request.settings)
    plan, plan_key = _get_plan(page, editor, request, conflicts)

    with summary.container(border=True, gap="xxsmall"):
        st.subheader(findings.describe_lists(plan), anchor=False)
        st.markdown(f"{findings.format_headline(plan)}  \n:gray[{CAVEAT}]")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(escape_markdown(" ".join(plan.omissions.describe())), width=300)
        st.space("stretch")
        toolbar = st.container(horizontal=True, width="content", gap="xsmall")
    with toolbar:
        show_suppression_editor(page)
    show_notices(plan.notices)

    names = [_RECRUIT, _EXPLORE, _INVITE, _PROFILE, _BACKTEST, _LAUNCH]
    if not (has_ties := "friendships" in page.dataset.features):
        names.remove(_EXPLORE)
    default = _RECRUIT if has_ties else _INVITE
    st.html(_WRAP_TABS)
    containers = st.tabs(names, default=default, key="tab", on_change="rerun", bind="query-params")
    sections = dict(zip(names, containers, strict=True))
    open_name = next(name for name, section in sections.items() if section.open)
    with sections[open_name], show_errors():
        if open_name == _RECRUIT:
            tabs.show_team(plan)
        elif open_name == _EXPLORE:
            pin, exclude = (partial(editor.add_person, name) for name in ("pinned", "excluded"))
            show_candidates(page, plan, pin, exclude)
        elif open_name == _INVITE:
            tabs.show_invitees(plan)
        elif open_name == _PROFILE:
            tabs.show_profile(page, plan)

    is_tested, report = False, None
    load_report = partial(backtest_plans, page.dataset, request.horizon, Run(), page.workspace)
    with sections[_BACKTEST], show_errors():
        is_tested = _ensure_backtest(page, request.horizon)
        # Only where it is used, because loading it builds a second model.
        if is_tested and open_name in (_BACKTEST, _LAUNCH):
            report = page.get_cached(("backtest", request.horizon), load_report, large=True)
    campaign = page.get_cached(("campaign", plan_key, bool(report)), lambda: Campaign(plan, report))
    if report and open_name == _BACKTEST:
        with sections[_BACKTEST]:
            if plan.probabilities.has_history:
                show_backtest(report, campaign.past_outcomes)
            else:
                show_openings(report)
    if open_name == _LAUNCH:
        with sections[_LAUNCH], show_errors():
            show_launch_inputs(page, editor)
            launch = page.get_cached(
                ("launch preview", plan_key, request.settings),
                lambda: freeze_plan(plan, request.settings),
            )
            show_launch_button(page, editor, request, campaign, launch, conflicts)

    is_untested = not is_tested and can_backtest(page.dataset)

    def render_brief() -> str:
        tested = Campaign(plan, load_report()) if is_tested and not report else campaign
        return tested.render_brief(page.entry.name)

    with toolbar:
        help_text = "For review. The Launch tab gives the file to mail, without the control group."
        show_table_downloads("Lists", lambda: plan.people, f"{file_stem}-lists", help=help_text)
        show_download_button(
            "Brief (HTML)",
            render_brief,
            f"{file_stem}-brief.html",
            "text/html",
            help="It lacks the test against the past, which is not done." if is_untested else None,
        )


def _get_plan(
    page: Page, editor: Editor, request: CampaignRequest, conflicts: Conflicts
) -> tuple[Plan, str]:
    """Return the plan and its cache key. Raises `EmptyState` until the forecast is trained."""
    entry = ModelEntry(Forecast(horizon=request.horizon))
    model = get_trained_model(page, entry)
    if model is None:
        raise EmptyState("The plan appears once the forecast has learned this dataset.")
    model_key = get_model_cache_key(page, entry)
    planner = page.get_cached(("planner", model_key), partial(Planner, model), large=True)

    def create_plan() -> Plan:
        return planner.create_plan(
            request.target,
            request.goals,
            suppressed_entries=page.suppressed_entries,
            recently_contacted=editor.store.list_unavailable_users(conflicts),
        )

    key = repr((model_key, request.target, request.goals, page.suppression_revision, conflicts))
    return page.get_cached(("plan", key), create_plan), key


def _ensure_backtest(page: Page, horizon: float | None) -> bool:
    """Return whether the backtest is stored, or show its progress or why there is none."""
    if not can_backtest(page.dataset):
        st.info("Testing against the past needs check-in times that span at least a day.")
        return False
    job = BacktestJob(dataset=page.entry.digest, horizon=horizon)
    return ensure_job_result(page, job, "Test against the past", autostart=True)
