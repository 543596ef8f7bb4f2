"""UMAP, with options under which numba caches its kernels on disk.

Call these functions in a worker process only: UMAP's parallel kernels can abort a threaded server.
"""

import warnings

import numpy as np
from pydantic import Field

from lbsn_core.utils.arrays import Floats
from lbsn_core.utils.matrices import normalise_rows
from lbsn_core.utils.run import MAX_SEED, Run
from lbsn_core.utils.settings import Settings

# umap-learn selects other kernels from 1,024 and from 4,096 points.
_WARM_UP_POINT_COUNTS = (2000, 5000, 200)


class UmapSettings(Settings):
    neighbours: int = Field(
        default=15,
        ge=2,
        le=200,
        title="Neighbours",
        description="UMAP's n_neighbors. Fewer shows local detail; more shows the overall shape.",
    )
    min_distance: float = Field(
        default=0.1,
        ge=0,
        le=0.99,
        title="Minimum distance",
        description="UMAP's min_dist. Lower packs similar points more tightly.",
    )
    seed: int = Field(
        default=0,
        ge=0,
        le=MAX_SEED,
        title="Seed",
        description="Another seed gives another picture of the same vectors.",
    )


def compute_umap_layout(
    directions: Floats, dimensions: int, settings: UmapSettings, run: Run
) -> Floats:
    """Return points × `dimensions` positions for the unit vectors `directions`."""
    run.report(0, "Loading UMAP, which can take a minute or two the first time")
    import numba
    from sklearn.neighbors import NearestNeighbors

    from lbsn_core.utils.jit import import_jit_module

    umap = import_jit_module("umap")
    run.report(0, f"Arranging {len(directions):,} points")
    count = min(settings.neighbours, len(directions) - 1)
    # At this size an exact search is faster than compiling UMAP's approximate one.
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(directions)
    chords, neighbours = search.kneighbors(directions)
    has_principal_components = np.count_nonzero(np.ptp(directions, axis=0)) >= dimensions
    layout = umap.UMAP(
        n_neighbors=count,
        n_components=dimensions,
        metric="cosine",
        min_dist=settings.min_distance,
        random_state=settings.seed,
        n_jobs=1,
        # The compatibility optimiser is compiled in every process, and is several times slower.
        # It is the only one that runs with NUMBA_DISABLE_JIT.
        compatibility_layout=bool(vars(numba.config)["DISABLE_JIT"]),
        # "recursive" has many more kernels, and "spectral" puts small components far away.
        init="pca" if has_principal_components else "random",
        precomputed_knn=(neighbours, (chords**2 / 2).astype(np.float32)),
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "precomputed_knn")
        return layout.fit_transform(directions)


def compile_umap_kernels() -> None:
    """Compile the kernels of `compute_umap_layout`, by running it on synthetic vectors."""
    rng = np.random.default_rng(0)
    for point_count in _WARM_UP_POINT_COUNTS:
        directions = normalise_rows(rng.standard_normal((point_count, 8), np.float32))
        compute_umap_layout(directions, 2, UmapSettings(), Run())
