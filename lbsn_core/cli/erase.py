"""`lbsn erase`."""

from pathlib import Path

import click

from lbsn_core.cli.data_options import print_lines, store_option
from lbsn_core.services.erasure import erase, read_erasure_request
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.formatting import replace_control_characters


@click.command("erase")
@click.option("--user", "users", multiple=True, metavar="ID", help="An id or email. Repeatable.")
@click.option("--user-list", metavar="FILE", help="A file of ids or email addresses.")
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
@store_option
def command(
    users: tuple[str, ...], user_list: str | None, yes: bool, workspace: Path | None
) -> None:
    """Remove people from everything in the workspace, and from every later import into it.

    This cannot be undone. Models and results of the datasets that had them are deleted.
    """
    entries = read_erasure_request(users, user_list)
    if not yes:
        lines = erase(entries, dry_run=True, workspace=workspace).describe()
        click.echo("\n".join(["To be removed:", *map(replace_control_characters, lines)]), err=True)
        try:
            click.confirm("Erase for good?", abort=True, err=True)
        except click.Abort:
            raise InputError("Nothing was erased. Answer y, or pass --yes.") from None
    erasure = erase(entries, workspace=workspace)
    print_lines([erasure.headline, *erasure.describe()])
