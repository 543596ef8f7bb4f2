"""Vector files against gensim's reader."""

import json
import subprocess
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.embedding.gensim_trainer import build_script_command
from lbsn_core.io.word2vec import format_vector_key, write_word2vec


def test_ids_with_special_characters_round_trip_through_gensim(tmp_path):
    ids = ["7", "007", "NA", "a b", "a%20b", "50%", "tab\there", "new\nline", "東京\u3000駅", "a:b"]
    dataset = Dataset.from_tables(pd.DataFrame({"user": ids, "venue": ids}))
    vectors = np.random.default_rng(0).normal(size=(20, 3)).astype(np.float32)
    vectors[0] = 1e-30, -3e38, 1
    paths = [tmp_path / f"vectors.{suffix}" for suffix in ("txt", "gz", "bz2", "xz")]
    for path in paths:
        write_word2vec(dataset, vectors, path)
    command = build_script_command(Path(__file__).with_name("load_with_gensim.py"))
    loaded = json.loads(subprocess.check_output([*command, *paths]))
    assert loaded == [loaded[0]] * len(paths)
    keys, loaded_vectors = loaded[0]
    expected = [f"{kind}:{name}" for kind in ("user", "venue") for name in sorted(ids)]
    assert [unquote(key) for key in keys] == expected
    assert {"user:007", "venue:7", "user:a%20b", "user:50%"} <= set(keys)
    np.testing.assert_array_equal(loaded_vectors, vectors)


@given(st.text("%20aF \n\u2028é"))
def test_any_id_gives_a_single_token_that_unquotes_to_it(identifier):
    key = format_vector_key("user", identifier)
    assert key.split() == [key] and unquote(key) == f"user:{identifier}"
