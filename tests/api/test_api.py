"""The `lbsn` package, used as its manual describes, and compared with the command line."""

import io
import json
import sys
from typing import Literal

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import lbsn
from lbsn_core.cli import main
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.io.archive import export_zip
from lbsn_core.methods.base import Method, Model
from lbsn_core.methods.discovery import METHOD_CLASSES
from lbsn_core.methods.nbi import Nbi
from lbsn_core.methods.recent import Recent
from lbsn_core.services.experiments import build_settings
from lbsn_core.storage.workspace import Workspace
from tests.builders import make_random_dataset

NETWORK = make_random_dataset()


@pytest.fixture
def run_command(tmp_path):
    (path := tmp_path / "data.zip").write_bytes(export_zip(NETWORK))

    def invoke_command(command, options):
        result = CliRunner().invoke(main, [command, str(path), *options.split()])
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoke_command


@pytest.fixture(scope="module")
def comparison():
    return lbsn.evaluate(NETWORK, "nbi", task="customers", depth=20, definitions="paper")


@pytest.fixture(scope="module")
def forecast():
    return lbsn.fit(NETWORK, horizon=30, threads=1)


class ConstantModel(lbsn.Model):
    def __init__(self, dataset, value):
        super().__init__(dataset)
        self.value = value

    def scores(self, users, venues):
        return np.full((len(users), len(venues)), self.value)


def define_method(method_name, value=1.0, **fields):
    """Return a registered method with `fields`, each given as (annotation, default)."""
    namespace = {
        "name": method_name,
        "title": method_name,
        "summary": method_name,
        "model": lambda self, dataset, learned: ConstantModel(dataset, value),
        "__annotations__": {name: annotation for name, (annotation, _) in fields.items()},
        "__module__": __name__,
        **{name: default for name, (_, default) in fields.items()},
    }
    return type(lbsn.Method)("Custom", (lbsn.Method,), namespace)


def test_the_documented_names_exist():
    functions = "brief campaign evaluate fit links rank read read_with_report sample sites"
    functions += " sweep visitors"
    assert set(f"Dataset Filter InputError Method Model {functions}".split()) <= set(lbsn.__all__)
    assert (lbsn.Method, lbsn.Model) == (Method, Model)
    method_members = "learn model fit check cost trains describe parameters needs family revision"
    assert set(method_members.split()) <= set(dir(Method))
    model_members = "scores pair_scores tie_strengths own_estimate blocks horizon_days"
    assert set(model_members.split()) <= set(dir(Model))


def test_rank_equals_the_command(run_command):
    table = lbsn.rank(lbsn.fit(NETWORK, "nbi"), ["propagators", "customers"], "v1", top=5, seed=2)
    options = "--method nbi --task propagators --task customers --venue v1 --top 5 --seed 2"
    expected = pd.read_csv(io.StringIO(run_command("rank", options)))
    pd.testing.assert_frame_equal(table, expected, check_dtype=False)


@pytest.mark.parametrize(
    ("method", "parameters"),
    [
        (Recent(half_life=3), {}),
        (Recent(), {"half_life": 3}),
        ({"method": "recent", "half_life": 3}, {}),
    ],
)
def test_fit_takes_an_instance_or_a_description(method, parameters):
    expected = lbsn.fit(NETWORK, "recent", half_life=3).user_scores
    assert not np.array_equal(expected, lbsn.fit(NETWORK, "recent").user_scores)
    np.testing.assert_array_equal(lbsn.fit(NETWORK, method, **parameters).user_scores, expected)


def test_read_concatenates_a_list_of_paths(tmp_path):
    (tmp_path / "may.csv").write_text("user,venue\nann,cafe\n")
    (tmp_path / "june.csv").write_text("venue;user\nbar;ann\nbar;bob\n")
    (tmp_path / "both.csv").write_text("user,venue\nann,cafe\nann,bar\nbob,bar\n")
    dataset = lbsn.read([tmp_path / "may.csv", str(tmp_path / "june.csv")])
    assert dataset.digest == lbsn.read(tmp_path / "both.csv").digest
    with pytest.raises(lbsn.InputError, match="check-ins"):
        lbsn.read([])


def test_an_error_formats_its_remedy_for_each_interface(tmp_path):
    (path := tmp_path / "in.csv").write_text("user,venue,time\na,x,01/02/2024\n")
    with pytest.raises(lbsn.InputError) as caught:
        lbsn.read(path)
    assert caught.value.parameter == "date_order"
    assert caught.value.message.endswith("Choose the date order.")
    assert str(caught.value).endswith("order (date_order='day-first' or 'month-first').")
    stderr = CliRunner().invoke(main, ["inspect", str(path)]).stderr
    assert stderr.endswith("order (--date-order day-first or month-first).\n")


def test_evaluate_takes_the_options_of_the_command(run_command):
    result = lbsn.evaluate(
        NETWORK, ["nbi", "ease"], task="customers", depth=20, ridge=5, train_share=0.7, horizon=9
    )
    options = "--method nbi --method ease --task customers --depth 20 --ridge 5 --train-share 0.7"
    expected = json.loads(run_command("evaluate", f"{options} --json"))
    assert result.record.about["settings"]["methods"][1] == {"method": "ease", "ridge": 5}
    assert result.verdict("customers") == expected["tasks"]["customers"]["verdict"]
    means = [row["mean"] for row in expected["tasks"]["customers"]["table"]]
    assert list(result.table("customers")["mean"]) == pytest.approx(means)


def test_links_takes_the_options_of_the_command(run_command):
    result = lbsn.links(NETWORK, "ease", sample=0.2, sampling="time", keep_from=1, ridge=5)
    options = "--method ease --sample 0.2 --sampling time --keep-from 1 --ridge 5 --json"
    expected = json.loads(run_command("links", options))["auc"]["ease"]
    assert result.summary("time")["auc"].item() == pytest.approx(expected)


def test_an_experiment_writes_files_and_is_reused_from_a_workspace(tmp_path):
    paths = {name: tmp_path / name for name in ("csv", "latex", "save_settings", "workspace")}
    first = lbsn.links(NETWORK, "nbi", keep_from=1, **paths)
    assert list(pd.read_csv(paths["csv"])["auc"]) == pytest.approx(list(first.trials["auc"]))
    assert paths["latex"].read_text().startswith("\\begin{table}")
    second = lbsn.links(NETWORK, settings=paths["save_settings"], workspace=paths["workspace"])
    assert second.record.about["ended"] == first.record.about["ended"]
    assert len(Workspace(paths["workspace"]).list_datasets()) == 1


@pytest.mark.parametrize(
    ("options", "parameter"),
    [({"alpha": 0.5}, "alpha"), ({"depth": 101}, "depth"), ({"train_share": 2}, "train_share")],
)
def test_an_invalid_option_is_refused_by_name(options, parameter):
    with pytest.raises(lbsn.InputError, match=parameter) as caught:
        lbsn.evaluate(NETWORK, "nbi", **options)
    assert caught.value.parameter == parameter


def test_a_protocol_is_merged_with_its_fields_given_as_options():
    settings = build_settings(ComparisonSettings, "nbi", protocol={"targets": 7}, draws=3)
    assert (settings.protocol.targets, settings.protocol.draws) == (7, 3)


def test_a_missing_output_directory_is_refused_before_any_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(Nbi, "fit", lambda *_: pytest.fail("Fitted"))
    with pytest.raises(lbsn.InputError, match="no directory"):
        lbsn.evaluate(NETWORK, "nbi", csv=tmp_path / "missing" / "out.csv")


def test_settings_from_other_data_warn_at_the_calling_line(tmp_path):
    settings = {"command": "links", "dataset": "other", "methods": ["nbi"]}
    settings["protocol"] = {"keep_from": 1}
    (path := tmp_path / "run.json").write_text(json.dumps(settings))
    with pytest.warns(UserWarning, match="different data") as caught:
        lbsn.links(NETWORK, settings=path)
    assert caught[0].filename == __file__


def test_rank_refuses_an_unknown_followers_value():
    with pytest.raises(lbsn.InputError, match="followers must be one of new, all"):
        lbsn.rank(lbsn.fit(NETWORK, "nbi"), "propagators", "v1", followers="every")


def test_a_result_defaults_to_the_requested_depth_and_definitions(comparison):
    expected = comparison.table("customers", 20, "paper")
    pd.testing.assert_frame_equal(comparison.table("customers"), expected)
    metrics = comparison.table("customers", 10, "standard")["metric"]
    assert set(metrics) == {"precision", "recall", "ndcg"}


@pytest.mark.parametrize(
    ("member", "arguments", "parameter"),
    [
        ("table", ["propagators", 10], "task"),
        ("coverage", ["propagators", 10], "task"),
        ("table", ["customers", 10, "other"], "definitions"),
        ("breakdown", ["customers", "ndcg", 10, "size"], "by"),
        ("breakdown", ["customers", "auc", 10, "category"], "metric"),
    ],
)
def test_a_result_refuses_an_unknown_argument(comparison, member, arguments, parameter):
    with pytest.raises(lbsn.InputError, match=f"{parameter} must be one of"):
        getattr(comparison, member)(*arguments)


def test_campaign_and_brief_equal_the_command(forecast, run_command, tmp_path):
    plan = lbsn.campaign(forecast, "v1", team_size=3, pin="u1", exclude=["u2"])
    assert plan.team["user"].iloc[0] == "u1" and "u2" not in set(plan.people["user"])
    options = f"--venue v1 --team-size 3 --pin u1 --exclude u2 --horizon 30 --brief {tmp_path}/b"
    output = json.loads(run_command("campaign", f"{options} --json"))
    assert [row["user"] for row in output["people"]] == list(plan.people["user"])
    assert lbsn.brief(plan) == (tmp_path / "b").read_text("utf-8")


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_scores_that_are_not_finite_are_refused(value):
    method = define_method("broken", value)()
    for compute in (
        lambda: lbsn.rank(lbsn.fit(NETWORK, method), "customers", "v1"),
        lambda: lbsn.evaluate(NETWORK, method),
        lambda: lbsn.links(NETWORK, method, keep_from=1),
    ):
        with pytest.raises(lbsn.InputError, match="NaN or infinite"):
            compute()


def test_a_custom_method_cannot_take_a_built_in_name():
    class Unnamed(Nbi):
        pass

    with pytest.raises(lbsn.InputError, match="both have the name 'nbi'"):
        define_method("nbi")
    with pytest.raises(lbsn.InputError, match="must set its own name"):
        lbsn.fit(NETWORK, Unnamed())
    assert METHOD_CLASSES["nbi"] is Nbi


def test_a_custom_method_can_be_redefined():
    define_method("custom", 1.0)
    define_method("custom", 2.0)
    assert lbsn.fit(NETWORK, "custom").value == 2.0


def test_each_method_converts_a_shared_option_to_its_own_type(run_command, monkeypatch):
    fields = {"window": (float, 0.5), "alpha": (Literal[1, 2], 1), "depth": (str, "")}
    fields["header"] = bool, True
    define_method("custom", **fields)
    for module in "evaluate", "experiment_options":  # Options are built on import.
        monkeypatch.delitem(sys.modules, f"lbsn_core.cli.{module}", raising=False)
    options = "--method custom --window 2.5 --alpha 2 --method-depth 007 --depth 5 --json"
    options += " --no-method-header --draws 1"
    try:
        output = json.loads(run_command("evaluate", options))
    finally:
        del sys.modules["lbsn_core.cli.evaluate"], sys.modules["lbsn_core.cli.experiment_options"]
    expected = {"method": "custom", "window": 2.5, "alpha": 2, "depth": "007", "header": False}
    assert (output["settings"]["methods"], output["depth"]) == ([expected], 5)
