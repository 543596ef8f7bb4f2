from click.testing import CliRunner

import lbsn
from benchmarks.results import INSERTION_MARKER, main
from tests.builders import make_random_dataset
from tests.evaluation.recording import record_trials


def test_tables_are_rewritten_in_place_from_stored_fits(tmp_path, monkeypatch):
    (directory := tmp_path / "city").mkdir()
    checkins = make_random_dataset(checkins=1000).checkins[["user", "venue", "time"]]
    checkins.to_csv(directory / "checkins.csv", index=False)
    (document := tmp_path / "results.md").write_text(f"Before\n\n{INSERTION_MARKER}\n\nAfter\n")
    options = (
        "--method",
        "nbi",
        "--threads",
        1,
        "--workspace",
        tmp_path / "w",
        "--document",
        document,
    )

    def run_script():
        arguments = list(map(str, [directory, *options]))
        assert CliRunner().invoke(main, arguments, catch_exceptions=False).exit_code == 0
        return document.read_text(encoding="utf-8")

    text = run_script()
    assert text.startswith("Before\n\n### city\n") and text.endswith(
        f"{INSERTION_MARKER}\n\nAfter\n"
    )
    dataset = lbsn.read(directory / "checkins.csv")
    ndcg = lbsn.evaluate(dataset, "nbi", draws=5).values("venues", "ndcg")[0].mean()
    auc = lbsn.links(dataset, "nbi").summary("random")["auc"].item()
    rankings, links = (line.split("|") for line in text.splitlines() if line.startswith("| `nbi`"))
    assert f"{ndcg:.3f}" in rankings[4] and f"{auc:.3f}" in links[2]

    document.write_text(text.replace("`nbi`", "stale"), encoding="utf-8")
    trials = record_trials(monkeypatch)
    assert run_script() == text and not trials
