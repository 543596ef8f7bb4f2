import tomllib
from xml.etree import ElementTree

import numpy as np
import pytest

import lbsn
from lbsn_core.methods.styles import get_method_colour
from lbsn_core.utils.palette import PALETTE
from lbsn_core.utils.resources import APP_DIRECTORY
from tests.builders import make_random_dataset

DATASET = make_random_dataset(checkins=900)
NAME = r"_$5 or $\bad <b>"


def list_plotted_values(axes, method):
    lines = [line for line in axes.lines if line.get_color() == get_method_colour(method)]
    return [list(line.get_ydata()) for line in lines]


def test_a_comparison_is_written_with_names_as_text(tmp_path):
    shape = lbsn.split(DATASET).history.visits.shape
    scores = {NAME: np.random.default_rng(0).random(shape)}
    result = lbsn.evaluate(DATASET, "nbi", scores=scores, task="customers", figures=tmp_path / "f")
    assert NAME in ElementTree.parse(tmp_path / "f/evaluate-customers.svg").getroot().itertext()
    assert (tmp_path / "f/evaluate-customers.pdf").read_bytes().startswith(b"%PDF")
    curve = result.curves("customers", ["ndcg"]).query("method == 'nbi'")
    assert list(curve["mean"]) in list_plotted_values(result.plot().axes[2], "nbi")


def test_links_and_sweeps_plot_their_tables():
    links = lbsn.links(DATASET, ["nbi", "cf"], sample=[0.1, 0.2], repeats=2)
    expected = list(links.summary("random").query("method == 'cf'")["auc"])
    assert expected in list_plotted_values(links.plot().axes[0], "cf")
    assert "<table" in links._repr_html_() and r"\toprule" in links.to_latex()
    with pytest.raises(lbsn.InputError, match="sampling must be one of"):
        links.plot("time")
    sweep = lbsn.sweep(DATASET, "ease", {"ridge": [1, 100]})
    assert list(sweep.trials["score"]) in list_plotted_values(sweep.plot().axes[0], "ease")


def test_the_theme_has_the_palette():
    config = tomllib.loads((APP_DIRECTORY / ".streamlit/config.toml").read_text())
    assert config["theme"]["chartCategoricalColors"] == list(PALETTE)
