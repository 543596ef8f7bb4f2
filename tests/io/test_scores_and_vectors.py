import numpy as np
import pytest

from lbsn_core.io.limits import Limits
from lbsn_core.io.scores import read_scores
from lbsn_core.io.vectors import read_vectors
from lbsn_core.io.word2vec import write_word2vec
from lbsn_core.utils.errors import InputError
from tests.builders import parse_dataset

TRAIN = parse_dataset("007:7 7:x 50%25:x")


@pytest.mark.parametrize(
    "text",
    [
        "user,venue,score\n7,x,1.125\n007,7,-0.5\n",
        "\ufeffScore;User ID;Venue ID\r\n-0,5;007;7\r\n1,125;7;x\r\n\r\n",
        "7\tx\t1125e-3\n007\t7\t-.5\n7\tx\t1.125\n7\t7\t-inf\n",
        ",user,venue,score\n0,7,x,1.125\n1,007,7,-0.5\n",
    ],
)
def test_layouts_of_scores_read_alike(text):
    table = read_scores(text.encode(), TRAIN)
    assert table.to_numpy().tolist() == [["007", "7", -0.5], ["7", "x", 1.125]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("7,x,1\n7,x,2", "two different scores"),
        ("7,x,1\n7,7,nan", "'nan' on line 3"),
        ("7,x,1\n7,7,", "'' on line 3"),
        ("7,x,1\n,7,2", "Line 3 has no user"),
        ("7,x,1\n007,x,1\n007,7,2\n7,7", "[Ll]ine 5"),
        ('7,x,"1,250"', "could be 1250 or 1.25"),
        ("", "no scores"),
        ("7,x,1\n" * 6, "too large"),
    ],
)
def test_invalid_scores_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        read_scores(f"user,venue,score\n{rows}\n".encode(), TRAIN, Limits(max_rows=5))


def test_only_summation_noise_is_rounded_away():
    noisy = np.array([[0.1 + 0.2, 0.3], [1, 2], [3, 4]])
    assert read_scores(noisy, TRAIN)["score"].nunique() == 5
    assert read_scores(1e9 + np.arange(6).reshape(3, 2), TRAIN)["score"].nunique() == 6
    with pytest.raises(InputError, match="3 users × 2 venues"):
        read_scores(noisy.T, TRAIN)


@pytest.mark.parametrize("suffix", [".txt", ".gz", ".bz2", ".xz"])
def test_written_vectors_read_back_exactly(tmp_path, suffix):
    vectors = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)
    write_word2vec(TRAIN, vectors, path := tmp_path / f"vectors{suffix}")
    table = read_vectors(path, TRAIN)
    assert [*table["user"][:3], *table["venue"][3:]] == ["007", "50%25", "7", "7", "x"]
    assert (table.iloc[:, 2:].to_numpy() == vectors).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3 2\nuser:7 1 2\nvenue:x 1 2", "gives 3 vectors, but 2 follow"),
        ("user:7 1 2\nvenue:x 1", "Line 2 is not a key and 2 numbers"),
        ("user:7 1 2\nvenue:x 1 nan", "'venue:x' has a number that is missing"),
        ("7 1 2\nvenue:x 1 2", "'7' is not keyed"),
        ("user:7 1 2\nuser:7 1 2\nvenue:x 1 2", "listed twice"),
        ("user:7 1 2", "No venue has a vector"),
        (" ", "no vectors"),
    ],
)
def test_invalid_vectors_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_vectors(text.encode(), TRAIN)
