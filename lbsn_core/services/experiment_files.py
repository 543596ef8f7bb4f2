"""The CSV, LaTeX, settings and figure files of a finished experiment."""

from pathlib import Path

from lbsn_core.evaluation.comparison_report import build_comparison_rows
from lbsn_core.evaluation.comparison_result import ComparisonResult
from lbsn_core.evaluation.experiment import format_settings_file
from lbsn_core.evaluation.links_result import LinksResult
from lbsn_core.evaluation.sweep_result import SweepResult
from lbsn_core.io.csv_export import format_csv
from lbsn_core.utils.files import write_text

type ExperimentResult = ComparisonResult | LinksResult | SweepResult


def format_result_csv(result: ExperimentResult) -> str:
    """Return every figure of the run as CSV."""
    if isinstance(result, ComparisonResult):
        return format_csv(build_comparison_rows(result))
    if isinstance(result, SweepResult):
        return format_csv(result.trials.assign(method=result.label_trials()))
    return format_csv(result.trials)


def write_result_files(
    result: ExperimentResult,
    csv: Path | str | None = None,
    latex: Path | str | None = None,
    save_settings: Path | str | None = None,
    figures: Path | str | None = None,
) -> None:
    """Write each file whose path is given, and SVG and PDF files in the directory `figures`."""
    if csv:
        write_text(csv, format_result_csv(result))
    if latex:
        write_text(latex, result.to_latex())
    if save_settings:
        write_text(save_settings, format_settings_file(result.record))
    if figures:
        from lbsn_core.evaluation.figures import write_figures

        write_figures(result, Path(figures))
