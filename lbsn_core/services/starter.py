"""The models and runs that pages show on the sample before the user has asked for any."""

from functools import cache

from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.experiment import ExperimentSettings
from lbsn_core.evaluation.links import PAPER_SAMPLES, LinksSettings
from lbsn_core.evaluation.sweep import SweepSettings
from lbsn_core.methods.presets import PRESETS
from lbsn_core.methods.registry import DEFAULT_EMBEDDING, DEFAULT_METHOD, create_method
from lbsn_core.services.campaigns import BacktestJob
from lbsn_core.services.experiments import ExperimentJob, build_settings
from lbsn_core.services.jobs import Job
from lbsn_core.services.models import ModelEntry
from lbsn_core.services.runs import RunRepository
from lbsn_core.utils.record import Record

COMPARED_METHODS = DEFAULT_METHOD, DEFAULT_EMBEDDING, "plbsn2vec", "nbi", "cf"
_MARKER_KIND = "starter"


@cache
def build_starter_experiment(settings_class: type[ExperimentSettings]) -> ExperimentSettings:
    """Return the experiment with which the page of `settings_class` opens on the sample."""
    if settings_class is ComparisonSettings:
        return build_settings(ComparisonSettings, COMPARED_METHODS)
    if settings_class is LinksSettings:
        return build_settings(LinksSettings, PRESETS["link-paper"].names, samples=PAPER_SAMPLES)
    return build_settings(SweepSettings, DEFAULT_EMBEDDING, vary={"alpha": "0.1,0.3,0.5,0.8"})


def plan_starter_run(runs: RunRepository, settings_class: type[ExperimentSettings]) -> None:
    """List the starter experiment as an unfinished run, once, so that it can be deleted."""
    marker = runs.digest, _MARKER_KIND, settings_class.command
    if not runs.workspace.has_result(*marker):
        if not runs.list_runs(settings_class):
            runs.save_plan(build_starter_experiment(settings_class))
        runs.workspace.save_result(*marker, Record({}))


def list_starter_jobs(digest: str) -> list[Job]:
    """Return the jobs behind the pages' first views of the sample `digest`, most urgent first."""
    models = (ModelEntry(create_method(name)) for name in (DEFAULT_METHOD, DEFAULT_EMBEDDING))
    experiments = map(build_starter_experiment, (ComparisonSettings, LinksSettings, SweepSettings))
    return [
        *(entry.create_job(digest) for entry in models),
        *(ExperimentJob.from_settings(each, digest) for each in experiments),
        BacktestJob(dataset=digest),
    ]
