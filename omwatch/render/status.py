"""The status report, and its words. The command line and Pi's `/omwatch` show the same rows."""

import time
from collections.abc import Iterator
from typing import NotRequired, TypedDict

from omwatch.paths import shorten
from omwatch.system import text
from omwatch.system.launcher import runnable

_BARS = "▁▂▃▄▅▆▇█"


class Problem(TypedDict):
    code: str
    cause: str
    fix: str


class Daemon(TypedDict, total=False):
    running: bool
    pid: int | None
    environment: dict[str, str]
    uptime_seconds: int
    memory_bytes: int
    cpu_percent: float
    flush: dict[str, float]


class Skipped(TypedDict):
    path: str
    offset: int | None
    reason: str


class Ledgers(TypedDict, total=False):
    files: int
    bytes_behind: int
    percent: int
    bad_lines: int
    bad_records: int
    unknown_rows: int
    ignored: int
    skipped: list[Skipped]
    last_append: float | None
    roots: list[str]
    watching: str | None
    events_trouble: str


class Archive(TypedDict, total=False):
    path: str
    occurrences: int
    passages: int
    sessions: int
    projects: int
    last_7_days: list[int]
    bytes: int
    by_kind: dict[str, int] | None
    """None while it has yet to be measured."""


class Knowledge(TypedDict, total=False):
    enabled: bool
    installed: bool
    version: str | None
    pending: int
    parked: int
    last_error: str | None


class SearchState(TypedDict):
    mode: str
    caught_up: bool


class RaisedSignal(TypedDict):
    session: str
    signal: str
    count: int


class ThisProject(TypedDict):
    id: str
    root: str
    memories: int
    sessions: int
    notes: int
    in_lean_context: int
    budget: int | None
    all: bool


class SafetyCopy(TypedDict):
    age_seconds: float
    bytes: int


class Report(TypedDict):
    healthy: bool
    version: str
    problems: list[Problem]
    notices: list[str]
    daemon: Daemon
    ledgers: Ledgers
    archive: Archive
    safety_copy: SafetyCopy | None
    knowledge: Knowledge
    search: SearchState
    signals: list[RaisedSignal]
    project: ThisProject | None
    text: NotRequired[str]


def headline(report: Report, verbose: bool) -> list[str]:
    """The name, the verdict, and then the figures of the process."""
    daemon = report["daemon"]
    parts = [f"omwatch {report['version']}", "healthy" if report["healthy"] else "unhealthy"]
    if verbose and "uptime_seconds" in daemon:
        parts += [f"up {text.duration(daemon['uptime_seconds'])}", f"pid {daemon['pid']}"]
        parts += [text.size(daemon["memory_bytes"]), f"{daemon['cpu_percent']:.1f}% CPU"]
    return parts


def rows(report: Report, verbose: bool) -> Iterator[tuple[str, str]]:
    if "path" in report["archive"]:
        yield "Sessions", _sessions(report)
    if report["project"]:
        yield "This project", _project(report["project"], verbose and report["knowledge"]["installed"])
    if report["healthy"] and not report["daemon"]["running"]:
        yield "Daemon", runnable("idle. Pi starts it, as does `omwatch start`")
    if report["knowledge"]["installed"] or (verbose and "path" in report["archive"]):
        yield "Lean Context", _knowledge(report["knowledge"])
    if verbose:
        yield from _details(report)
    elif skipped := sum(
        (report["ledgers"]["bad_lines"], report["ledgers"]["bad_records"], report["ledgers"]["ignored"])
    ):
        yield (
            "Skipped",
            runnable(f"{text.count(skipped, 'unreadable item')}; `omwatch status --verbose` shows where"),
        )
    for notice in report["notices"]:
        yield "Note", notice


def _sessions(report: Report) -> str:
    ledgers, archive = report["ledgers"], report["archive"]
    kept = f"{archive['sessions']:,} in {text.count(archive['projects'], 'project')}"
    if not (behind := ledgers["bytes_behind"]):
        return f"{kept}, up to date"
    return (
        f"{kept}, reading more: {ledgers['percent']}%"
        if ledgers["watching"]
        else f"{kept}, {text.size(behind)} unread"
    )


def _details(report: Report) -> Iterator[tuple[str, str]]:
    if "path" in report["archive"]:
        yield "Ledgers", _ledgers(report["ledgers"])
        yield "Archive", _archive(report["archive"])
        if by_kind := report["archive"].get("by_kind"):
            yield "On disk", _on_disk(by_kind, report["archive"]["bytes"])
        copy = report["safety_copy"]
        yield (
            "Safety copy",
            f"{text.size(copy['bytes'])}, {text.duration(copy['age_seconds'])} old" if copy else "none yet",
        )
        search = report["search"]
        how = "words and meaning" if search["mode"] == "hybrid" else "words"
        yield "Search", f"{how}, {'index caught up' if search['caught_up'] else 'index being built'}"
    if flush := report["daemon"].get("flush"):
        yield "Flush", f"p50 {flush['p50_ms']:.1f} ms, p99 {flush['p99_ms']:.1f} ms"
    for raised in report["signals"]:
        yield (
            "Signal",
            f"{raised['signal'].replace('_', ' ')} ({raised['count']}) in session {raised['session']}",
        )
    for skipped in report["ledgers"]["skipped"]:
        if skipped["offset"] is None:
            yield "Ignored", f"{shorten(skipped['path'])}: {skipped['reason']}"
        else:
            yield "Skipped", f"{shorten(skipped['path'])} at byte {skipped['offset']}: {skipped['reason']}"


def as_text(report: Report, verbose: bool) -> str:
    lines = [
        "   ".join(headline(report, verbose)),
        *(f"{label}: {value}" for label, value in rows(report, verbose)),
    ]
    lines += [f"Problem: {problem['cause']} {problem['fix']}" for problem in report["problems"]]
    return text.inert("\n".join(lines))


def _ledgers(ledgers: Ledgers) -> str:
    where = ", ".join(map(shorten, ledgers["roots"]))
    how = f" ({ledgers['watching']})" if ledgers["watching"] else ""
    parts = [f"{text.count(ledgers['files'], 'file')} in {where}{how}"]
    if not (behind := ledgers["bytes_behind"]):
        parts.append("caught up")
    elif how:
        parts.append(f"catching up: {ledgers['percent']}%, {text.size(behind)} to go")
    else:
        parts.append(f"{text.size(behind)} unread")
    if ledgers["last_append"]:
        parts.append(f"last append {text.duration(time.time() - ledgers['last_append'])} ago")
    flaws = {
        "bad line": ledgers["bad_lines"],
        "bad record": ledgers["bad_records"],
        "unknown row": ledgers["unknown_rows"],
        "ignored file": ledgers["ignored"],
    }
    return ", ".join(parts + [text.count(number, noun) for noun, number in flaws.items() if number])


def _archive(archive: Archive) -> str:
    passages = f" and {text.count(number, 'passage')}" if (number := archive["passages"]) else ""
    projects = text.count(archive["projects"], "project")
    counts = f"{text.count(archive['occurrences'], 'occurrence')}{passages} in {projects}"
    days = archive["last_7_days"]
    bars = "".join(_BARS[-(-day * (len(_BARS) - 1) // max(days))] for day in days) if any(days) else ""
    return f"{counts}, {text.size(archive['bytes'])}" + (f"   {bars} last 7 days" if bars else "")


def _on_disk(by_kind: dict[str, int], total: int) -> str:
    """The largest first, without what is under a hundredth."""
    sizes = by_kind | {"recent_writes": total - sum(by_kind.values())}
    largest = sorted(sizes.items(), key=lambda pair: pair[1], reverse=True)
    return ", ".join(
        f"{kind.replace('_', ' ')} {text.size(size)}" for kind, size in largest if size >= total / 100
    )


def _knowledge(knowledge: Knowledge) -> str:
    if not knowledge["installed"]:
        return "not installed; all else works" if knowledge["enabled"] else "turned off in the config"
    state = f"{text.count(knowledge['pending'], 'project')} pending" if knowledge["pending"] else "in sync"
    parked = (
        f"{text.count(knowledge['parked'], 'project')} parked (folder gone)" if knowledge["parked"] else None
    )
    return ", ".join(
        filter(None, (knowledge["version"], "failing" if knowledge["last_error"] else state, parked))
    )


def _project(project: ThisProject, with_knowledge: bool) -> str:
    parts = [text.count(project["sessions"], "session")]
    if project["notes"]:
        parts.append(text.count(project["notes"], "note"))
    if project["memories"]:
        parts.append(text.count(project["memories"], "memory", "memories"))
    if with_knowledge and project["budget"] is not None:
        parts.append(f"{project['in_lean_context']} in Lean Context (budget {project['budget']})")
    return f"{shorten(project['root'])}: {', '.join(parts)}"
