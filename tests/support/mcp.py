"""The SDK's own client, connected to a real `omwatch mcp`, for tests that are not async."""

import contextlib

import anyio.from_thread
from mcp import Client, StdioServerParameters, types

from tests.support.home import OMWATCH

ERAS = ("legacy", "auto")
"""With a handshake and requests from the server, and without either."""

YES = types.ElicitResult(action="accept", content={"confirm": True})


class Connection:
    def __init__(self, portal, client, questions):
        self.portal, self.client, self.questions = portal, client, questions

    def result(self, tool, arguments, **options):
        return self.portal.call(lambda: self.client.call_tool(tool, arguments, **options))

    def text(self, tool, arguments, is_error=False, **options):
        result = self.result(tool, arguments, **options)
        [block] = result.content
        assert result.is_error == is_error, block.text
        return block.text

    def search(self, query, **arguments):
        return self.text("memory_search", {"query": query, **arguments})

    def note(self, text, **arguments):
        return self.text("memory_note", {"text": text, **arguments})


def bare(home):
    """What Codex leaves of the environment."""
    return {name: home.env[name] for name in ("HOME", "PATH", "LANG")}


@contextlib.contextmanager
def connected(home, env=None, cwd=None, roots=None, answers=None, mode="auto", **options):
    """Without `roots` the client has none, and without `answers` no elicitation. Those are used up in turn."""
    questions = []

    async def list_roots(_context):
        return types.ListRootsResult(roots=[types.Root(uri=each.as_uri()) for each in roots])

    async def elicit(_context, params):
        questions.append(params.message)
        return answers.pop(0)

    server = StdioServerParameters(
        command=OMWATCH, args=["mcp"], env=env or home.env, cwd=cwd or home.project
    )
    client = Client(
        server,
        mode=mode,
        list_roots_callback=None if roots is None else list_roots,
        elicitation_callback=None if answers is None else elicit,
        **options,
    )
    with anyio.from_thread.start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Connection(portal, client, questions)
