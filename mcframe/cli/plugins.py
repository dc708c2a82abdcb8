"""``mcframe plugins``."""

import typer

app = typer.Typer(help="List the installed plugins.", rich_markup_mode=None, no_args_is_help=True)


@app.command("list")
def list_plugins() -> None:
    """Show every installed component, and every plugin that did not load."""
    from mcframe.registry.discovery import registry

    for kind, entries in registry().entries.items():
        for name, entry in entries.items():
            print(kind, name, entry.distribution, entry.version)
    for fault in registry().faults:
        print(f"{fault.plugin}: {fault.cause}")
