"""The experiments that the `lbsn` package exports. Their names and parameters are stable."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.backtest import DEFAULT_DEPTH, check_depth
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.comparison_result import ComparisonResult
from lbsn_core.evaluation.experiment import ExperimentSettings
from lbsn_core.evaluation.links import LinksSettings
from lbsn_core.evaluation.links_result import LinksResult
from lbsn_core.evaluation.metrics import METRIC_SETS, Definitions
from lbsn_core.evaluation.sweep import SweepSettings
from lbsn_core.evaluation.sweep_result import SweepResult
from lbsn_core.methods.registry import MethodSpec
from lbsn_core.services.datasets import open_workspace_with
from lbsn_core.services.experiment_files import write_result_files
from lbsn_core.services.experiments import resolve_settings, run_experiment
from lbsn_core.services.imports import Imports
from lbsn_core.services.options import convert_to_tuple
from lbsn_core.services.progress import Progress, open_run
from lbsn_core.utils.errors import InputError, check_choice
from lbsn_core.utils.files import check_output_directory
from lbsn_core.utils.record import Record


def evaluate(
    dataset: Dataset,
    methods: MethodSpec | Sequence[MethodSpec] = (),
    *,
    depth: int = DEFAULT_DEPTH,
    definitions: Definitions = "standard",
    **options: Any,
) -> ComparisonResult:
    """Compare rankings on a chronological split.

    Args:
        methods: One or more, each as for `fit`. One method may recur with other parameters.
        depth, definitions: The defaults of the result's `table` and `verdict`.
        options: `progress` as for `fit`, and those of `lbsn evaluate`, with underscores, such as
            `task`, `cutoff`, `threads`, `workspace`, `settings`, `csv` and the methods' parameters.
            `scores` and `vectors` map a name to the results of an external model on `split`.

    Raises:
        InputError: An option is invalid, or none of `methods` can run on the dataset.
    """
    check_depth(depth)
    check_choice("definitions", definitions, METRIC_SETS)
    record, paths = _run_experiment(ComparisonSettings, dataset, methods, **options)
    write_result_files(result := ComparisonResult(record, depth, definitions), **paths)
    return result


def links(
    dataset: Dataset, methods: MethodSpec | Sequence[MethodSpec] = (), **options: Any
) -> LinksResult:
    """Compare methods by link-prediction AUC.

    Args:
        methods: One or more, each as for `fit`.
        options: `progress` as for `fit`, and those of `lbsn links`, with underscores, such as
            `sample`, `repeats`, `threads`, `workspace`, `csv` and the methods' parameters.
            `scores` and `vectors` map a name to the results of an external model on `split`.

    Raises:
        InputError: An option is invalid, or none of `methods` can run on the dataset.
    """
    record, paths = _run_experiment(LinksSettings, dataset, methods, **options)
    write_result_files(result := LinksResult(record), **paths)
    return result


def sweep(
    dataset: Dataset,
    method: MethodSpec | None = None,
    vary: Mapping[str, Any] | None = None,
    **options: Any,
) -> SweepResult:
    """Search a method's parameters on a validation period, and score the best on the test period.

    Args:
        method: As for `fit`. It holds the starting values.
        vary: Each parameter's values, as a sequence or as text such as "1,2,4" or "0.1:0.9".
        options: `progress` as for `fit`, and those of `lbsn sweep`, with underscores, such as
            `task`, `metric`, `depth`, `search`, `threads`, `workspace`, `settings` and `csv`.

    Raises:
        InputError: An option or a value is invalid, or no candidate can run on the dataset.
    """
    if vary is not None:
        if not isinstance(vary, Mapping):
            raise InputError("vary must map each parameter to its values.", parameter="vary")
        options["vary"] = {name: ",".join(map(str, convert_to_tuple(vary[name]))) for name in vary}
    methods = [] if method is None else [method]
    record, paths = _run_experiment(SweepSettings, dataset, methods, **options)
    write_result_files(result := SweepResult(record), **paths)
    return result


def _run_experiment(
    settings_class: type[ExperimentSettings],
    dataset: Dataset,
    methods: MethodSpec | Sequence[MethodSpec],
    /,
    *,
    threads: int | None = None,
    scheduler: str | None = None,
    workspace: Path | str | None = None,
    settings: Path | str | None = None,
    progress: Progress = False,
    **options: Any,
) -> tuple[Record, dict[str, Any]]:
    """Return the run's record, and the options that name output files."""
    imports = Imports.pop_options(options)
    paths = {name: options.pop(name, None) for name in ("csv", "latex", "save_settings")}
    for path in filter(None, paths.values()):
        check_output_directory(Path(path))
    paths["figures"] = options.pop("figures", None)
    methods = convert_to_tuple(methods) + convert_to_tuple(options.pop("method", ()))
    warn = partial(warnings.warn, skip_file_prefixes=(str(Path(__file__).parent),))
    experiment = resolve_settings(
        settings_class, dataset, methods, options, settings, warn, imports
    )
    with open_run(0, threads, progress) as run:
        store = open_workspace_with(dataset, workspace)
        return run_experiment(experiment, dataset, run, store, scheduler), paths
