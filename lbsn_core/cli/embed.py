"""`lbsn embed`."""

from pathlib import Path
from typing import Any, cast

import click

from lbsn_core.cli.data_options import add_data_options
from lbsn_core.cli.options import (
    OutputPath,
    add_method_options,
    add_run_options,
    workspace_option,
)
from lbsn_core.data.dataset import Dataset
from lbsn_core.io.word2vec import write_word2vec
from lbsn_core.methods.embedding_model import EmbeddingModel
from lbsn_core.methods.registry import DEFAULT_EMBEDDING, create_method, list_methods
from lbsn_core.services.models import fit_model
from lbsn_core.utils.run import Run

EMBEDDINGS = [name for name, method in list_methods().items() if method.family == "embedding"]


@click.command("embed")
@add_data_options
@click.option(
    "--method",
    type=click.Choice(EMBEDDINGS, case_sensitive=False),
    default=DEFAULT_EMBEDDING,
    show_default=True,
)
@click.option("--out", type=OutputPath(), required=True, help="The file to write.")
@workspace_option
@add_run_options
@add_method_options
def command(
    dataset: Dataset,
    method: str,
    out: Path,
    workspace: Path | None,
    run: Run,
    parameters: dict[str, Any],
) -> None:
    """Write user and venue vectors as word2vec text, keyed user:ID and venue:ID."""
    configured = create_method(method, **parameters)
    model = fit_model(dataset, configured, run.slice_progress(0, 0.9), workspace)
    run.report(0.9, "Writing")
    write_word2vec(dataset, cast(EmbeddingModel, model).vectors, out)
