"""The project's plan, and what is left of it."""

from __future__ import annotations

import re

from omwatch.guard.checks.declaration import FILE, Declaration
from omwatch.guard.checks.project import Checkout
from omwatch.guard.checks.results import Check, Violation, not_applicable, presentable, verdict
from omwatch.system.text import count, without_colour

_CONVENTIONAL = [
    f"{folder}{name}{suffix}"
    for folder in ("", "docs/", "doc/")
    for name in ("plan", "todo", "roadmap", "tasks", "backlog")
    for suffix in (".md", ".txt", ".rst", "")
]
_UNTICKED = re.compile(r"[\s>]*(?:(?:[-*+•–]|\d+[.)]|#+)\s*)?\[\s?\](?![(\[])\s*(\S.*)")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_COMMENT = re.compile(r"^[ \t]*<!--.*?(?:-->|\Z)", re.DOTALL | re.MULTILINE)


def check(project: Checkout, declared: Declaration) -> Check:
    plans = _plans(project, declared)
    if declared.plan and not plans.get(declared.plan, "").strip():
        message = f"Write the plan: {declared.plan} is missing, empty or not a text file in the project."
        return verdict("plan", [Violation(message, FILE, declared.line_of(declared.plan))], "")
    if not plans:
        return not_applicable("plan", "no plan is declared, and there is no PLAN.md, TODO.md or the like")
    left = count(len(unticked(project, declared)), "open item")
    return verdict("plan", [], f"{', '.join(plans)}: {left}")


def unticked(project: Checkout, declared: Declaration) -> list[Violation]:
    return [item for file, content in _plans(project, declared).items() for item in _items(file, content)]


def _plans(project: Checkout, declared: Declaration) -> dict[str, str]:
    if declared.plan:
        files = [declared.plan]
    else:
        # Read from disk, since a personal plan is often ignored by git.
        nearby = (path for pattern in ("*", "doc*/*") for path in project.root.glob(pattern))
        names = {
            name.lower(): name for name in (path.relative_to(project.root).as_posix() for path in nearby)
        }
        files = [names[name] for name in _CONVENTIONAL if name in names]
    return {file: content for file in files if (content := project.read(file)) is not None}


def _items(file: str, content: str) -> list[Violation]:
    items, fence = [], ""
    visible = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), without_colour(content))
    for number, line in enumerate(visible.split("\n"), 1):
        if mark := _FENCE.match(line):
            fence = "" if fence and mark[1].startswith(fence) else fence or mark[1]
        elif not fence and (item := _UNTICKED.match(line[:1000])):
            items.append(presentable(Violation(" ".join(item[1].split()), file, number)))
    return items
