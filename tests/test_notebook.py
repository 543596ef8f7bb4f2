"""The example notebook runs, and is stored without outputs."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient
from traitlets.config import Config

ROOT = Path(__file__).parents[1]


def test_the_example_notebook_runs(tmp_path, monkeypatch):
    notebook = nbformat.read(ROOT / "examples/compare_your_model.ipynb", 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):  # Ignores the user's kernels and profile.
        monkeypatch.setenv(variable, str(tmp_path / variable))
    config = Config({"KernelManager": {"ip": "127.0.0.1"}})
    NotebookClient(notebook, config=config, timeout=120).execute(cwd=str(tmp_path))
    formats = [name for cell in cells for output in cell.outputs for name in output.get("data", ())]
    assert (formats.count("text/html"), formats.count("image/png")) == (1, 3)
    assert (tmp_path / "venues.pdf").exists()
