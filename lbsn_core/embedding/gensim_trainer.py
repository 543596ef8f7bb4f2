"""gensim's skip-gram on the same walks: the reference that the default trainer is tested against.

gensim has no build for Python 3.14 or later, so uv runs `gensim_script.py` in an older interpreter.
"""

import io
import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from uv import find_uv_bin

from lbsn_core.embedding.negative_sampling import NOISE_EXPONENT, compute_learning_rates
from lbsn_core.embedding.skipgram import SkipGramWeights
from lbsn_core.embedding.walks import Corpus
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run

NODES_PER_THREAD = 200_000
SCRIPT = Path(__file__).with_name("gensim_script.py")
# Also passed to uv, so that UV_PYTHON or a .python-version file cannot select another interpreter.
PYTHON_VERSIONS = ">=3.11,<3.14"


def train_with_gensim(
    corpus: Corpus, dimensions: int, window: int, negative_count: int, run: Run
) -> SkipGramWeights:
    """Train with gensim. The parameters and the result are those of `train_skipgram`.

    Raise `InputError` if gensim cannot be run.
    """
    options = {
        "sg": 1,
        "min_count": 1,
        "sample": 0,
        "vector_size": dimensions,
        "window": window,
        "negative": negative_count,
        "ns_exponent": NOISE_EXPONENT,
        "seed": run.seed,
        "workers": run.threads,
        # gensim lowers the learning rate between its jobs, so a small corpus needs small jobs.
        "batch_words": min(10_000, corpus.length * (len(corpus) // 100 + 1)),
    }
    frequencies = corpus.count_frequencies(len(corpus), run.slice_progress(0, 0.01))
    run.report(0.01, "Starting gensim, which is downloaded on first use")
    arrays = _generate_arrays(corpus, frequencies, run)
    output = _run_script(json.dumps(options), map(_encode_array, arrays))
    inputs, outputs = np.frombuffer(output, np.float32).reshape(2, -1, dimensions)
    return SkipGramWeights(inputs.copy(), outputs.copy(), frequencies)


def _run_script(argument: str, messages: Iterable[bytes]) -> bytes:
    """Stream `messages` to the standard input of `SCRIPT`, and return its standard output."""
    command = [*build_script_command(SCRIPT), argument]
    # This environment's packages are built for another Python.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryFile() as log:
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, env=environment)
        assert process.stdin
        try:
            with suppress(OSError):  # A closed pipe: the exit status below reports the cause.
                process.stdin.writelines(messages)
        finally:
            output, _ = process.communicate()  # After a cancellation, EOF ends the script.
        if process.returncode:
            log.seek(0)
            cause = " ".join(log.read().decode(errors="replace").split())[-300:]
            raise InputError(
                "The gensim trainer could not run. It needs Python 3.11, 3.12 or 3.13, and a "
                "network connection on first use. Install one of these versions and try again, or "
                f"use the numba trainer. The cause was: {cause}"
            )
    return output


def build_script_command(script: Path) -> list[str]:
    """Return the command that runs `script`, which has inline metadata, with gensim's Python."""
    return [find_uv_bin(), "run", "--quiet", "--python", PYTHON_VERSIONS, "--script", str(script)]


def _encode_array(array: Indices | Floats) -> bytes:
    np.save(buffer := io.BytesIO(), array)
    return buffer.tell().to_bytes(8) + buffer.getvalue()


def _generate_arrays(corpus: Corpus, frequencies: Indices, run: Run) -> Iterator[Indices | Floats]:
    """Yield the script's input, in the order that its docstring specifies."""
    yield frequencies
    batch_size = NODES_PER_THREAD * run.threads // corpus.length
    for start in range(0, len(corpus), batch_size):
        run.report(0.01 + 0.99 * start / len(corpus), "Training with gensim")
        walks = corpus.generate_walks(start, start + batch_size)
        yield walks
        yield compute_learning_rates(start, start + len(walks), len(corpus))[[0, -1]]
    yield np.empty(0)
