"""Vectors as the two TSV files that TensorFlow's Embedding Projector loads."""

import csv
import io
import zipfile

import numpy as np

from lbsn_core.explore.nodes import describe_nodes, select_most_active
from lbsn_core.explore.projection import EmbeddingSpace
from lbsn_core.io.csv_export import format_csv

# The Projector's own row limit.
MAX_PROJECTOR_ROWS = 100_000
# The Projector splits at every tab and line break, and does not support quoting.
_SEPARATORS = "[\t-\r\x1c-\x1e\x85\u2028\u2029]"


def export_projector_zip(space: EmbeddingSpace, max_rows: int = MAX_PROJECTOR_ROWS) -> bytes:
    """Return a ZIP of `vectors.tsv` and `metadata.tsv` for the `max_rows` most active nodes."""
    nodes = select_most_active(space.dataset, space.embedded_nodes, max_rows)
    table = describe_nodes(space.dataset, nodes)[["name", "kind", "id", "category", "links"]]
    cells = table.astype("str").fillna("").replace(_SEPARATORS, " ", regex=True)
    rows = ["\t".join(row) for row in csv.reader(io.StringIO(format_csv(cells)))]
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("metadata.tsv", "\n".join(rows) + "\n")
        with archive.open("vectors.tsv", "w") as file:
            np.savetxt(file, space.model.vectors[nodes], "%.6g", "\t")
    return content.getvalue()
