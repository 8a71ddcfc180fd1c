"""Declare an operation.

An operation is a module in `omwatch.operations` with a function of the same name, decorated with `@operation`.
The function's annotations name its request and its result. The socket, the commands, the web pages and the tools
all reach it by that name, and `scripts/generate.py` makes the tool schemas and the reference from its docstrings.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Annotated, Generic, TypeVar

import msgspec

from omwatch import protocol
from omwatch.errors import Refused
from omwatch.model.audience import Audience
from omwatch.model.tool import Tool
from omwatch.system import validation
from omwatch.system.validation import InvalidField

if TYPE_CHECKING:
    from omwatch.operations.core.runtime import Runtime

RequestT = TypeVar("RequestT", bound="BaseRequest")
ResultT = TypeVar("ResultT", bound=Mapping[str, object])


class Runs(Enum):
    """Where a command has the operation run."""

    ANYWHERE = auto()
    """Run in the daemon if it answers, else in the command's process."""
    WITH_THE_LOCK = auto()
    """Run in the daemon if there is one, else in the command's process once that has the lock."""
    HERE = auto()
    """Run in the command's process, with its environment."""
    CHANGING_NOTES = auto()
    """Run in the command's process, and change the notes, which have a lock of their own."""

    @property
    def only_reads(self) -> bool:
        return self in (Runs.ANYWHERE, Runs.HERE)


class BaseRequest(msgspec.Struct, frozen=True, kw_only=True):
    timeout_ms: Annotated[float, msgspec.Meta(ge=0)] = protocol.DEFAULT_TIMEOUT_MS
    """How long the client will wait. Send your own deadline less 200 ms."""

    @property
    def timeout(self) -> float:
        """The timeout in seconds."""
        return min(self.timeout_ms, protocol.MAX_TIMEOUT_MS) / 1000


@dataclass(frozen=True)
class Operation(Generic[RequestT, ResultT]):
    handler: Callable[[Runtime, RequestT, Audience], ResultT]
    runs: Runs
    tool: Tool | None

    def __call__(self, runtime: Runtime, request: RequestT, audience: Audience) -> ResultT:
        return self.handler(runtime, request, audience)

    @functools.cached_property
    def request_type(self) -> type[RequestT]:
        found: type[RequestT] = self.handler.__globals__[self.handler.__annotations__["request"]]
        return found

    def parse(self, fields: Mapping[str, object]) -> RequestT:
        """Unknown fields are ignored. A null or "" that does not fit its field counts as absent."""
        types = validation.field_types(self.request_type)
        given = {
            name: value
            for name, value in fields.items()
            if name in types and (value not in (None, "") or validation.fits(value, types[name]))
        }
        try:
            return validation.convert(given, self.request_type)
        except InvalidField as error:
            cause = f"`{self.handler.__name__}` needs `{error.name}`" if error.problem == "missing" else error
            raise Refused("bad_request", f"{cause}.", "See docs/reference/socket.md.") from None


def operation(
    runs: Runs = Runs.ANYWHERE, tool: Tool | None = None
) -> Callable[[Callable[[Runtime, RequestT, Audience], ResultT]], Operation[RequestT, ResultT]]:
    return lambda handler: Operation(handler, runs, tool)
