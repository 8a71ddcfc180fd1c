"""What an installed extension offers in real Pi."""

import json


def offered(home, pi):
    home.json("install", "--no-service", "--with", "tools,context,guard")
    home.start()
    session = pi(extension=False)
    ours = str(home.extension)
    tools = [each for each in json.loads(session.command("/test-tools")) if ours in str(each["sourceInfo"])]
    commands = [each for each in session.call("get_commands")["commands"] if ours in str(each)]
    return {
        "offered": sorted(
            [*(f"/{each['name']}" for each in commands), *(fact for each in tools for fact in _facts(each))]
        ),
        "required": {each["name"]: each["parameters"].get("required", []) for each in tools},
    }


def _facts(tool):
    yield tool["name"]
    for name, schema in tool["parameters"]["properties"].items():
        yield f"{tool['name']} {name}: {schema['type']}"
        yield from (f"{tool['name']} {name} = {each}" for each in schema.get("enum", ()))
