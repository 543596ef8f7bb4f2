"""The docs' links resolve, and their `sh` and `python` examples run. `shell` ones need files."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import lbsn
from lbsn_core.cli import main
from lbsn_core.methods.registry import get_method_class

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def list_examples(language):
    """Return a pytest parameter for each fenced block in `language`."""
    return [
        pytest.param(block, id=f"{page.stem}-{index}")
        for page in PAGES
        for index, block in enumerate(
            re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        )
    ]


@pytest.fixture(scope="module", autouse=True)
def shared_fits():
    """Train once for all the examples with the same method, parameters, dataset and seed."""
    learned_by_key = {}

    def memoise_learn(learn):
        def get_learned(method, dataset, run):
            key = repr(method.describe()), dataset.digest, run.seed
            if key not in learned_by_key:
                learned_by_key[key] = learn(method, dataset, run)
            return learned_by_key[key]

        return get_learned

    with pytest.MonkeyPatch.context() as patch:
        for method_class in map(get_method_class, ["forecast", "plbsn2vec"]):
            patch.setattr(method_class, "learn", memoise_learn(method_class.learn))
        yield


@pytest.mark.parametrize("block", list_examples("sh"))
def test_commands_run(block, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "sample_data", "sample_data")
    for line in block.replace("\\\n", " ").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert (program, result.exit_code) == ("lbsn", 0), f"{line}\n{result.stderr}"


@pytest.mark.parametrize("block", list_examples("python"))
def test_scripts_run(block, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("example.py").write_text(block, encoding="utf-8")
    runpy.run_path("example.py", run_name="__main__")
    assert bool(capsys.readouterr().out) == ("print(" in block)


def read_prose(page):
    """Return the text of `page` without its fenced blocks."""
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def list_anchors(page):
    """Return the anchors that GitHub generates for the headings of `page`."""
    headings = re.findall(r"^#+ (.+)$", read_prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def list_links(page):
    """Return the file and the anchor, which may be empty, of each relative link in `page`."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read_prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_relative_links_resolve(page):
    broken_links = [
        (path.name, anchor)
        for path, anchor in list_links(page)
        if not path.exists() or (anchor and anchor not in list_anchors(path))
    ]
    assert broken_links == []


def test_readme_links_to_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in list_links(PAGES[0])}


def test_every_command_and_public_name_is_documented():
    reference = read_prose(ROOT / "docs" / "interfaces.md")
    reference += read_prose(ROOT / "docs" / "own-model.md")
    names = [*main.list_commands(click.Context(main)), *lbsn.__all__]
    assert [name for name in names if not re.search(rf"`(lbsn[. ])?{name}\b", reference)] == []


def test_every_documented_option_exists():
    context = click.Context(main)
    commands = [main, *(main.get_command(context, name) for name in main.list_commands(context))]
    parameters = [parameter for command in commands for parameter in command.get_params(context)]
    options = {option for each in parameters for option in [*each.opts, *each.secondary_opts]}
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES).replace("\\\n", " ")
    command_lines = re.findall(r"(?:^|`)lbsn [^`\n]*", text, re.MULTILINE)
    assert set(re.findall(r"--[a-z][\w-]*", " ".join(command_lines))) - options == set()
