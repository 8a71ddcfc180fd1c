"""Find the sessions behind a line, a file or a commit."""

from __future__ import annotations

from typing import Annotated

from omwatch.model.audience import Audience, AudienceKind
from omwatch.model.why_json import WhyResult
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.operations.shared.freshness import is_caught_up
from omwatch.provenance import answer
from omwatch.render import why as render
from omwatch.system.launcher import runnable
from omwatch.system.validation import text_like

Target = Annotated[str, text_like(r"[^\0\ud800-\udc7f\udd00-\udfff]{1,4096}", "a file or a commit")]


class WhyRequest(ProjectRequest, frozen=True, kw_only=True):
    target: Target
    """FILE, FILE:LINE, FILE:FIRST-LAST or a commit. A path is relative to `project` or to its repository."""
    with_text: bool = False
    with_lines: bool = False
    """For the owner: add each line of the file with its session."""


@operation()
def why(runtime: Runtime, request: WhyRequest, audience: Audience) -> WhyResult:
    with runtime.view(request, audience) as view:
        result = answer.to(view, request.target, request.folder, request.with_lines)
        if not (result["sessions"] or is_caught_up(runtime, view.db, thorough=True)):
            result["notices"].append(runnable("Some sessions are still unread; `omwatch sync` reads them."))
    if (is_for_model := audience.kind is AudienceKind.AGENT) or request.with_text:
        result["text"] = render.as_text(result, is_for_model)
    return result
