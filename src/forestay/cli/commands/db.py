"""`forestay db`."""

import typer

from forestay.cli.db import backups, clusters, operations, requests, roles


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Create, inspect and operate databases.")
    for module in (clusters, operations, roles, backups, requests):
        module.register(group)
    app.add_typer(group, name="db")
