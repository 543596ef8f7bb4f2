"""CPU seconds of each feature through the API, a command and a page, at two sizes.

    python -m benchmarks.features DIRECTORY [--only FEATURE]... [--interface I]... [--factor N]...

The sizes are a synthetic city like the sample, with receipts and members, and ten times it.
DIRECTORY keeps the data, the fitted forecast and the results, so a rerun measures only what is
missing. An API call starts from a loaded dataset and model. A command is a process, start-up
included. A page is its script under AppTest, with any job's process; unless the feature is a form's
button, that includes loading the dataset and the model.
"""

import json
import os
import shutil
import warnings
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import click
import streamlit as st
from streamlit.components.v2.component_manager import BidiComponentManager

import lbsn
from benchmarks.feature_cases import FEATURES
from benchmarks.feature_fixture import Session, Shop
from lbsn_core.data.synthetic import City

INTERFACES = "api", "command", "page"


def patch_pages(stack: ExitStack) -> None:
    """Run pages as the owner, with no process that a click does not start."""
    stack.enter_context(patch.dict(os.environ, LBSN_UMAP_WARM_UP="0"))
    stack.enter_context(patch("lbsn_ui.shell.access.get_role", lambda: "owner"))
    stack.enter_context(patch("lbsn_ui.shell.progress._MAX_AUTOSTART_SECONDS", -1))
    stack.enter_context(patch("lbsn_core.services.tuning.start_standby"))
    stack.enter_context(patch("streamlit.page_link"))
    stack.enter_context(patch.object(BidiComponentManager, "discover_and_register_components"))


def warm_up(shop: Shop, interfaces: tuple[str, ...]) -> None:
    """Load the kernels and the pages' modules, which would otherwise count as a feature's time."""
    dataset = City(users=100, venues=50, checkins=2000).generate_dataset()
    model = lbsn.fit(dataset)
    lbsn.campaign(model, list(dataset.venues.index[:2]), per_venue=True).list_contacts()
    lbsn.recommend(model)
    if "page" in interfaces:
        # In the shop's own workspace, since the first page stores the sample for every copy.
        session = Session(shop, shop.directory)
        for page in "data", "find_people", "campaign", "compare_rankings":
            session.open_page(page)


def measure_case(shop: Shop, name: str, interface: str) -> float:
    feature = FEATURES[name]
    feature.prepare(shop)
    with TemporaryDirectory(dir=shop.directory) as directory:
        # Stored files are replaced and never modified, so hard links are safe.
        shutil.copytree(shop.root, Path(directory, "workspace"), copy_function=os.link)
        session = Session(shop, Path(directory))
        feature.set_up(session)
        st.cache_resource.clear()
        session.restart_timer()
        getattr(feature, interface)(session)
        return session.get_elapsed_seconds()


def format_table(results: dict[str, float], factors: tuple[int, ...]) -> str:
    """Return Markdown in which a cell has the seconds at each of `factors`, and their growth."""
    lines = ["| Feature | API | Command | Page |", "|---|---|---|---|"]
    for name, feature in FEATURES.items():
        cells = []
        for interface in INTERFACES:
            seconds = [results.get(f"{name}|{interface}|{factor}") for factor in factors]
            rounded = [value and round(value, 2 if value > 0.05 else 4) for value in seconds]
            text = " → ".join("?" if value is None else f"{value:.3g}" for value in rounded)
            if len(seconds) > 1 and seconds[0] and seconds[-1]:
                text += f" (×{seconds[-1] / seconds[0]:.1f})"
            cells.append(text if getattr(feature, interface) else "")
        lines.append(f"| {' | '.join([name, *cells])} |")
    return "\n".join(lines)


@click.command(help=__doc__)
@click.argument("directory", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option("--only", "names", type=click.Choice(FEATURES), multiple=True, default=[*FEATURES])
@click.option(
    "--interface", "interfaces", type=click.Choice(INTERFACES), multiple=True, default=INTERFACES
)
@click.option("--factor", "factors", multiple=True, default=(1, 10), help="Times the sample.")
@click.option("--again", is_flag=True, help="Repeat stored measurements.")
def main(
    directory: Path,
    names: tuple[str, ...],
    interfaces: tuple[str, ...],
    factors: tuple[int, ...],
    again: bool,
) -> None:
    warnings.simplefilter("ignore", UserWarning)  # On the members without consent.
    path, failures = directory / "results.json", []
    results = json.loads(path.read_text()) if path.exists() else {}
    with ExitStack() as stack:
        patch_pages(stack)
        for factor in factors:
            shop = None
            for name, interface in product(names, interfaces):
                key = f"{name}|{interface}|{factor}"
                is_due = again or key not in results
                if not (is_due and getattr(FEATURES[name], interface)):
                    continue
                if shop is None:
                    warm_up(shop := Shop(directory / str(factor), factor), interfaces)
                try:
                    results[key] = measure_case(shop, name, interface)
                except Exception as error:  # One broken case must not lose the others.
                    failures.append(key)
                    click.echo(f"{key}: {error!r}", err=True)
                else:
                    click.echo(f"{key}: {results[key]:.2f} s", err=True)
                    path.write_text(json.dumps(results, indent=1))
    print(format_table(results, factors))
    if failures:
        raise click.ClickException(f"Failed: {'; '.join(failures)}")


if __name__ == "__main__":
    main()
