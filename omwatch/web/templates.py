"""Filling in the templates. Every value is escaped, and its control characters are spelt out."""

from __future__ import annotations

import os
from datetime import date, datetime, timedelta

import jinja2
from markupsafe import Markup

from omwatch.agents import AGENTS
from omwatch.model.audience import Level
from omwatch.notes import note, rules
from omwatch.paths import shorten
from omwatch.render import session_report, why
from omwatch.render.remarks import remarks
from omwatch.search import excerpt
from omwatch.system import clock, text
from omwatch.system.launcher import runnable
from omwatch.web import markup

_GIST_CHARACTERS = 160

PASSAGES_OFFERED = 30
"""The most passages of one long message that are offered when it is corrected."""


def render(template: str, **shown: object) -> str:
    return _environment.get_template(template).render(shown)


def _day(day: str | date, with_weekday: bool = False) -> str:
    """A note's date may be a month, or missing."""
    try:
        found = date.fromisoformat(day) if isinstance(day, str) else day
    except ValueError:
        return str(day)
    return f"{found:%A}, " * with_weekday + f"{found.day} {found:%b} {found.year}"


def _local_day(time: str | None) -> str:
    return clock.local(time)[:10] if clock.normalise(time) else "undated"


def _moment(time: str | None, with_day: bool = True) -> Markup:
    """A time on the local clock."""
    if not (stored := clock.normalise(time)) or not (local := clock.local(stored))[0].isdigit():
        return Markup("undated")
    shown = f"{_day(local[:10])}, " * with_day + local[11:]
    whole = f"{local} {datetime.fromisoformat(stored).astimezone():%Z}"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(stored, whole, shown)


def _gist(said: str) -> str:
    line = " ".join(said[: 4 * _GIST_CHARACTERS].split())
    return line if len(line) <= _GIST_CHARACTERS else f"{line[:_GIST_CHARACTERS].rstrip()}…"


def _is_private(level: str | None) -> bool:
    return level in (Level.SENSITIVE, Level.SECRET)


def _inert(value: object) -> object:
    return text.inert(value) if type(value) is str else value


_environment = jinja2.Environment(
    loader=jinja2.PackageLoader("omwatch.web", "html"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_inert,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.tests["private"] = _is_private
_environment.filters.update(
    advice=markup.advice,
    command=lambda said: markup.advice(runnable(said)),
    markdown=markup.markdown,
    marked=markup.marked,
    snippet=markup.snippet,
    diff=markup.diff,
    day=_day,
    local_day=_local_day,
    moment=_moment,
    gist=_gist,
    days_on=lambda day, days: str(
        min(date.fromisoformat(day) + timedelta(days), max(date.today(), date.fromisoformat(day)))
    ),
    brief_id=lambda id: id[:13],
    options=lambda values: [(value, value.capitalize()) for value in values],
    counted=text.count,
    size=text.size,
    shorten=shorten,
    basename=lambda path: os.path.basename(path) or path,
)
_environment.globals.update(
    remarks=remarks,
    session_remarks=session_report.remarks,
    how_matched=why.how_matched,
    nobody=why.nobody,
    note_types=note.TYPES,
    note_limit=rules.MAX_TEXT,
    agent_names={name: agent.title for name, agent in AGENTS.items()},
    then_mark=excerpt.THEN,
    passages_offered=PASSAGES_OFFERED,
)
