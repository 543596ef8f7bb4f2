"""LBSN Explorer's stable public API. `lbsn_core` may change between versions."""

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.filters import Filter
from lbsn_core.data.held_out import join_split
from lbsn_core.io.reading import read, read_with_report
from lbsn_core.io.sample import load_sample as sample
from lbsn_core.methods.base import Method, Model
from lbsn_core.methods.embedding import EmbeddingMethod
from lbsn_core.methods.embedding_model import EmbeddingModel
from lbsn_core.services.api import brief, campaign, fit, sites, visitors
from lbsn_core.services.campaign_api import (
    launch_campaign,
    load_brief,
    load_mailing,
    measure_campaign,
)
from lbsn_core.services.dataset_api import append, rollback, versions
from lbsn_core.services.erasure import erase
from lbsn_core.services.experiment_api import evaluate, links, sweep
from lbsn_core.services.rankings import rank
from lbsn_core.services.recommendations import recommend
from lbsn_core.services.split_export import split
from lbsn_core.services.suppression import suppress
from lbsn_core.services.workspace_api import Workspace
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run

__all__ = [
    "Cost",
    "Dataset",
    "EmbeddingMethod",
    "EmbeddingModel",
    "Filter",
    "InputError",
    "Method",
    "Model",
    "Run",
    "Workspace",
    "append",
    "brief",
    "campaign",
    "erase",
    "evaluate",
    "fit",
    "join_split",
    "launch_campaign",
    "links",
    "load_brief",
    "load_mailing",
    "measure_campaign",
    "rank",
    "read",
    "read_with_report",
    "recommend",
    "rollback",
    "sample",
    "sites",
    "split",
    "suppress",
    "sweep",
    "versions",
    "visitors",
]
