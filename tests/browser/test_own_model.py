"""A model of one's own in a browser: download the split, upload the results, and see them."""

import zipfile

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from lbsn_core.io.word2vec import write_word2vec
from tests.browser.harness import download_file, open_url, wait_for_script
from tests.builders import make_random_dataset
from tests.external_model import compute_nbi_scores, read_split_file

DATASET = make_random_dataset(seed=17, users=150, venues=30, checkins=500)
NAME = "<b>My</b> *NBI*"


def add_model(tab, path, name):
    tab.locator("input[type=file]").set_input_files(path)
    expect(tab.get_by_placeholder(path.stem)).to_be_visible()
    tab.get_by_label("Name of your model").fill(name)
    tab.get_by_role("button", name="Add model").click()
    wait_for_script(tab)


def test_uploaded_scores_join_a_comparison_and_vectors_the_space(
    tab, server_url, workspace, tmp_path
):
    workspace.add_dataset(DATASET, "Own model")
    open_url(tab, f"{server_url}/compare_rankings?dataset={DATASET.digest}&methods=nbi")
    tab.get_by_text("Your own model").click()
    zipfile.ZipFile(download_file(tab, "Download the split")).extractall(tmp_path)
    train, test = (read_split_file(tmp_path, name) for name in ("train", "test"))
    compute_nbi_scores(pd.concat([train, test])).to_csv(tmp_path / "leaky.csv", index=False)
    add_model(tab, tmp_path / "leaky.csv", NAME)
    expect(tab.get_by_text("a sign of leakage")).to_be_visible()

    open_url(tab, tab.url)
    compute_nbi_scores(train).to_csv(tmp_path / "honest.csv", index=False)
    add_model(tab, tmp_path / "honest.csv", NAME)
    tab.wait_for_url(lambda url: "own=" in url)
    open_url(tab, tab.url)  # The selection survives a reload.
    tab.get_by_role("button", name="Compare").click()
    expect(tab.get_by_text("have no score, and rank last").first).to_be_visible()
    rows = pd.read_csv(download_file(tab, "Download CSV")).groupby("method")["mean"].agg(list)
    assert rows[NAME] == rows["nbi"]

    vectors = np.random.default_rng(0).random((DATASET.n_users + DATASET.n_venues, 4), np.float32)
    write_word2vec(DATASET, vectors, tmp_path / "external.txt")
    open_url(tab, f"{server_url}/embedding_space?dataset={DATASET.digest}&projection=PCA")
    tab.get_by_role("button", name="Vectors").click()
    add_model(tab, tmp_path / "external.txt", "Mine")
    expect(tab.get_by_text("The vectors of Mine (imported)")).to_be_visible()
    assert not tab.external_urls
