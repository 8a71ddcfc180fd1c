"""What omwatch's own commands say of the sessions in a home."""

import json


def read_all(home):
    home.json("install", "--no-service", "--with", "claude,codex")
    home.json("sync")


def sessions(home):
    listed = json.loads(home.run("session", "list", "--json").stdout)["sessions"]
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
