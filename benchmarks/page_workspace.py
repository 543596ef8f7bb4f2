"""The stored models and runs that `benchmarks.pages` opens, so that no page waits for a job."""

from collections.abc import Iterator
from typing import cast

from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.links import LinksSettings
from lbsn_core.evaluation.sweep import SweepSettings
from lbsn_core.explore.projection import EmbeddingSpace
from lbsn_core.methods.embedding_model import EmbeddingModel
from lbsn_core.methods.registry import DEFAULT_EMBEDDING, DEFAULT_METHOD, create_method
from lbsn_core.services.campaigns import BacktestJob
from lbsn_core.services.communities import load_or_find_communities
from lbsn_core.services.experiments import ExperimentJob, build_settings
from lbsn_core.services.jobs import Job
from lbsn_core.services.models import ModelEntry, get_model_version, load_or_fit_model
from lbsn_core.services.projections import UmapJob
from lbsn_core.services.recommendations import DEFAULT_TOP, RecommendJob
from lbsn_core.services.tuning import AttemptJob
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.run import Run

QUICK_METHODS = "nbi", "cf", "item-knn"


def prepare_results(workspace: Workspace, dataset: Dataset) -> None:
    """Compute each result that `workspace`, which holds `dataset`, lacks."""
    for job in _generate_jobs(workspace, dataset):
        if not job.is_done(workspace):
            print(f"Preparing: {job.title}", flush=True)
            job.execute(workspace, Run())
    if "friendships" in dataset.features:
        load_or_find_communities(workspace, dataset)


def _generate_jobs(workspace: Workspace, dataset: Dataset) -> Iterator[Job]:
    """Yield the jobs. Each must be done before the next is requested."""
    digest = dataset.digest
    forecast, embedding = (
        ModelEntry(create_method(n)) for n in (DEFAULT_METHOD, DEFAULT_EMBEDDING)
    )
    yield forecast.create_job(digest)
    yield embedding.create_job(digest)
    model = cast(EmbeddingModel, load_or_fit_model(workspace, dataset, embedding.method, Run()))
    yield UmapJob(dataset=digest, model=embedding.key, vectors=EmbeddingSpace(model).fingerprint)
    yield BacktestJob(dataset=digest)
    yield RecommendJob(
        dataset=digest,
        method=forecast.method.describe(),
        model_version=repr(get_model_version(workspace, digest, forecast)),
        top=DEFAULT_TOP,
    )
    yield AttemptJob.from_entry(embedding, digest)
    for settings in (
        build_settings(ComparisonSettings, QUICK_METHODS),
        build_settings(LinksSettings, QUICK_METHODS),
        build_settings(SweepSettings, "item-knn", vary={"neighbours": "20,100"}),
    ):
        yield ExperimentJob.from_settings(settings, digest)
