"""What omwatch's own commands say of the sessions in a home."""

import json

from omwatch.system.manifest import AGENT_PARTS


def read_all(home, *parts):
    """The parts are put straight into the manifest, since `install` would take a second to try the MCP server."""
    home.json("install", "--no-service")
    manifest = home.agent / "extensions/omwatch/install.json"
    manifest.write_text(
        json.dumps(json.loads(manifest.read_text()) | {"parts": ["tools", *AGENT_PARTS, *parts]})
    )
    home.json("sync")


def sessions(home):
    listed = json.loads(home.run("session", "list", "--all", "--json").stdout)["sessions"]
    by_id = {each["id"]: each for each in listed}
    assert len(by_id) == len(listed)
    return by_id


def passages(home, session):
    return home.json("session", "show", session)["passages"]


def conversation(home, session):
    return [(each["role"], each["text"]) for each in passages(home, session)]


def everything(home):
    """Each passage of each session, under its id."""
    return {each["id"]: (each["role"], each["text"]) for id in sessions(home) for each in passages(home, id)}


def hits(home, *arguments):
    return json.loads(home.run("search", *arguments, "--json").stdout)["hits"]
