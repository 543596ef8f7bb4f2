import importlib
import json
from collections import Counter

import pandas as pd
import pytest
from click.testing import CliRunner

from lbsn_core.cli import main
from tests.builders import make_random_dataset

OPTIONS = {
    "evaluate": "--method nbi --task advocates --targets 30 --draws 2 --followers all",
    "links": "--method cf --method grm --sample 0.05 --sampling time --repeats 2 --keep-from 30",
    "sweep": "--method recent --vary half-life=2:200 --search random --tries 3 --depth 20",
}


def invoke_cli(*arguments):
    return CliRunner().invoke(main, [str(token) for token in arguments])


@pytest.fixture(scope="module")
def run_command(tmp_path_factory):
    """Return a function that runs a command on a small dataset, which is quick to read."""
    dataset, directory = make_random_dataset(checkins=1000), tmp_path_factory.mktemp("dataset")
    checkins, friends = directory / "checkins.csv", directory / "friends.csv"
    dataset.checkins[["user", "venue", "time"]].to_csv(checkins, index=False)
    dataset.ties.to_csv(friends, index=False)
    return lambda command, *options: invoke_cli(command, checkins, "--friends", friends, *options)


@pytest.mark.parametrize("command", OPTIONS)
def test_a_settings_file_repeats_the_run(command, run_command, tmp_path):
    settings, first, second, latex = (tmp_path / name for name in ("s.json", "1", "2", "t.tex"))
    files = "--save-settings", settings, "--csv", first, "--latex", latex
    original = run_command(command, *OPTIONS[command].split(), "--seed", 5, *files)
    assert original.exit_code == 0 and "★" in original.stdout
    assert latex.read_text().count(r"\toprule") == 1

    repeated = run_command(command, "--settings", settings, "--csv", second, "--json")
    assert json.loads(repeated.stdout)["settings"] == json.loads(settings.read_text())
    assert json.loads(repeated.stdout)["settings"]["seed"] == 5
    tables = (pd.read_csv(csv).filter(regex="(?<!_seconds)$") for csv in (first, second))
    pd.testing.assert_frame_equal(*tables)
    assert run_command(command, "--settings", settings, "--seed", 1).exit_code == 2


def test_links_json_has_the_network_and_the_means():
    methods = "--method", "nbi", "--method", "random"
    result = invoke_cli("links", "sample", *methods, "--repeats", 1, "--json")
    output = json.loads(result.stdout)
    assert output["network"]["checkins"] > output["network"]["users"] > output["network"]["venues"]
    assert output["auc"]["nbi"] > 0.65 > output["auc"]["random"] > 0.45


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate", "Name a method"),
        ("evaluate --method nbi --train-share 1", "train_share"),
        ("evaluate --method nbi --ridge 3", "not a parameter of nbi"),
        ("links --method nbi --keep-from 999999", "No venue"),
        ("links --method nbi --sample nan", "samples"),
        ("sweep --method nbi --vary alpha=1", "It has none"),
        ("sweep --method ease --vary ridge", "NAME=VALUES"),
    ],
)
def test_invalid_options_exit_with_a_message(arguments, message, run_command):
    result = run_command(*arguments.split())
    assert result.exit_code == 2 and message in result.stderr and not result.stdout


@pytest.mark.parametrize(
    "content",
    [
        "not JSON",
        "[]",
        '{"command": "links"}',
        '{"command": "evaluate", "methods": [7]}',
        '{"command": "evaluate", "methods": ["nbi"], "self": 1}',
        '{"command": "evaluate", "methods": [{"method": "nbi", "names": 1}]}',
        '{"command": "evaluate", "methods": ["nbi"], "protocol": {"draws": 0}}',
    ],
)
def test_an_invalid_settings_file_exits_with_a_message(content, run_command, tmp_path):
    (tmp_path / "s.json").write_text(content)
    result = run_command("evaluate", "--settings", tmp_path / "s.json")
    assert result.exit_code == 2 and "Error: " in result.stderr and not result.stdout


@pytest.mark.parametrize("command", OPTIONS)
def test_no_method_parameter_shadows_an_option(command):
    options = importlib.import_module(f"lbsn_core.cli.{command}").command.params
    name_counts = Counter(token for option in options for token in {option.name, *option.opts})
    assert [token for token, count in name_counts.items() if count > 1] == []


def test_one_method_takes_part_with_its_own_and_the_shared_parameters(run_command):
    options = "--method recent:half-life=3 --method recent --half-life 9 --task venues --depth 77"
    output = json.loads(run_command("evaluate", *options.split(), "--json").stdout)["tasks"]
    labels = {row["method"] for row in output["venues"]["by_activity"]}
    assert {"recent half_life=3.0", "recent half_life=9.0"} < labels and "recent" not in labels
    invalid = run_command("evaluate", "--method", "recent:rho=1")
    assert invalid.exit_code == 2 and "'rho' is not a parameter of recent" in invalid.stderr
