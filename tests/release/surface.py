"""The flags and the public Python names of whichever omwatch can be imported.

The recorder runs this file with a release's interpreter, so it imports nothing of the tests.
"""

import ast
import importlib
import inspect
import json

import click

PUBLIC_MODULES = ("client", "errors", "paths", "protocol", "secrets")


def commands():
    from omwatch.cli import omwatch

    return dict(_walk(omwatch, "omwatch", None))


def _walk(command, name, parent):
    context = click.Context(command, parent, **command.context_settings)
    # Not `get_params`, whose help option is whatever the first context in this process made it.
    parameters = [*command.params, click.Option(context.help_option_names, is_flag=True)]
    options = [each for each in parameters if isinstance(each, click.Option)]
    flags = {flag: _option(each) for each in options for flag in each.opts + each.secondary_opts}
    arguments = [each for each in parameters if isinstance(each, click.Argument)]
    is_group = isinstance(command, click.Group)
    yield (
        name,
        {
            "group": is_group,
            "flags": flags,
            "fewest_arguments": sum(each.required for each in arguments),
            "most_arguments": sum(1000 if each.nargs < 0 else each.nargs for each in arguments),
        },
    )
    for child in command.list_commands(context) if is_group else ():
        yield from _walk(command.get_command(context, child), f"{name} {child}", context)


def _option(option):
    """Words, each of which a later version must still have."""
    choices = [f"choice:{each}" for each in getattr(option.type, "choices", ())]
    traits = {"repeatable": option.multiple, "optional": not option.required}
    return " ".join(["switch" if option.is_flag else "value", *filter(traits.get, traits), *choices])


def names():
    found = {}
    for short in PUBLIC_MODULES:
        module = importlib.import_module(f"omwatch.{short}")
        for name in getattr(module, "__all__", None) or _defined_in(module):
            value = getattr(module, name)
            found[f"{module.__name__}:{name}"] = describe(value)
            for member in _members(value) if inspect.isclass(value) else ():
                found[f"{module.__name__}:{name}.{member}"] = describe(getattr(value, member, None))
    return found | {"omwatch.cli:main": describe(importlib.import_module("omwatch.cli").main)}


def _defined_in(module):
    for node in ast.parse(inspect.getsource(module)).body:
        for target in node.targets if isinstance(node, ast.Assign) else [node]:
            name = getattr(target, "name", None) or getattr(target, "id", "_")
            # One letter is a type variable.
            if not name.startswith("_") and len(name) > 1:
                yield name


def _members(kind):
    return [name for name in vars(kind) if not name.startswith("_")]


def describe(value):
    if inspect.isclass(value):
        return {"kind": "class", "bases": [each.__name__ for each in value.__mro__[1:-1]], **_call(value)}
    if inspect.isroutine(value) and not inspect.isdatadescriptor(value):
        return {"kind": "function", **_call(value)}
    return {"kind": "value"}


def _call(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return {}
    return {
        "parameters": [
            f"{each.name} {each.kind.name} {'required' if _is_required(each) else 'optional'}"
            for each in parameters
        ]
    }


def _is_required(parameter):
    return parameter.default is parameter.empty and not parameter.kind.name.startswith("VAR_")


if __name__ == "__main__":
    print(json.dumps({"commands": commands(), "names": names()}))
