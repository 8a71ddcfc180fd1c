"""`omwatch browse`."""

from __future__ import annotations

import contextlib
import json
import threading

import click

from omwatch.cli import asking, extras
from omwatch.cli.frame import command, project_option, store_option, wants_json
from omwatch.cli.screen import warn
from omwatch.paths import Paths

_MODULES = ("jinja2", "pygments", "starlette", "uvicorn")
_REQUIREMENTS = ("jinja2>=3.1.6", "pygments>=2.19", "starlette>=1", "uvicorn>=0.35")


@command("omwatch browse", "omwatch browse --port 8765 --no-open")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: a free one.")
@click.option("--no-open", is_flag=True, help="Only print the address.")
@project_option
@store_option
def browse(port: int, no_open: bool, project: str, store: str | None) -> None:
    """Look through the memory in a web browser, and put it right. Serves until Ctrl-C."""
    require_extra()
    from omwatch.web.server import WebServer
    from omwatch.web.site import Site

    site = Site(Paths.from_environment(), project, store, asking.audience())
    with contextlib.suppress(KeyboardInterrupt), WebServer(site, port) as server:
        print_address(server.url)
        if site.may_change:
            warn("Whoever has that address can read and change your memory. Ctrl-C stops it.")
        else:
            warn("This is an agent's shell, so the pages leave out what is private, and change nothing.")
        if not no_open:
            open_browser(server.url_for_one_visit())
        server.serve()


def require_extra() -> None:
    extras.require("web", "Browsing", _MODULES, _REQUIREMENTS)


def print_address(url: str) -> None:
    """Print the address on one line, since the caller cannot wait for the process to end."""
    click.echo(json.dumps({"url": url}) if wants_json() else url)


def open_browser(url: str) -> None:
    """Some browsers return only when their window is closed."""
    import webbrowser

    def try_to_open() -> None:
        if not webbrowser.open(url):
            warn("No browser could be started. Open the address yourself.")

    threading.Thread(target=try_to_open, daemon=True).start()
