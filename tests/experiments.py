"""Experiments run through the service layer, with their result classes."""

from lbsn_core.evaluation.comparison_result import ComparisonResult
from lbsn_core.evaluation.links_result import LinksResult
from lbsn_core.evaluation.sweep_result import SweepResult
from lbsn_core.services.experiments import run_experiment

RESULT_CLASSES = {"evaluate": ComparisonResult, "links": LinksResult, "sweep": SweepResult}


def compute_result(settings, dataset, run=None, workspace=None, scheduler=None):
    """Run the experiment, and wrap its record in the result class of its command."""
    record = run_experiment(settings, dataset, run, workspace, scheduler)
    return RESULT_CLASSES[settings.command](record)
