"""Search a method's parameters, plot the trials as they finish, and adopt the best."""

from lbsn_core.evaluation.sweep import SweepSettings
from lbsn_core.evaluation.sweep_result import SweepResult
from lbsn_core.services.models import ModelEntry
from lbsn_ui.components import experiments
from lbsn_ui.shell.context import EmptyState
from lbsn_ui.shell.frame import open_page
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.sweeps import sections
from lbsn_ui.views.sweeps.form import pick_sweep

with open_page("Sweeps", "Which parameters work best, judged before the test period?") as page:
    page.dataset.require("times", "A sweep")
    runs = experiments.list_runs(page, SweepSettings)
    attempt = experiments.receive_attempt(page, "sweep")
    with experiments.open_new_run_form(
        SweepSettings, "New sweep", "Sweep", runs, force_open=bool(attempt)
    ) as form:
        sweep = pick_sweep(page, attempt.entry.method.name if attempt else None)
        sweep.method.check(page.dataset)
        form.submit(page, sweep)
        if (entry := ModelEntry(sweep.method)).changes:
            form.footer.caption(f"Starts from {escape_markdown(entry.label)}.")
    if not runs:
        raise EmptyState
    run = experiments.pick_run(page, SweepSettings, runs)
    result = experiments.get_run_result(page, run, SweepResult)
    settings = run.settings if isinstance(run.settings, SweepSettings) else None
    if result:
        sections.show_result(page, result, settings.parameter_titles if settings else {})
    elif settings:
        sections.show_partial_results(page, settings)
