"""`omwatch search` and `eval`."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from omwatch.cli import asking, screen
from omwatch.cli.asking import perform
from omwatch.cli.filters import filter_options, session_name
from omwatch.cli.frame import Result, command, project_option, scope_option, store_option
from omwatch.cli.screen import Line, Styled
from omwatch.model.disclosed import HitJson
from omwatch.model.message import Role
from omwatch.paths import absolute, shorten
from omwatch.render import highlight
from omwatch.render.remarks import remarks
from omwatch.system.launcher import runnable

if TYPE_CHECKING:
    from omwatch.operations.search import SearchResult

_BEHIND = runnable("The index is not caught up; `omwatch sync` waits until it is.")


@command(
    'omwatch search "why did we drop Elasticsearch"',
    "omwatch search TS2345 --scope all --limit 3",
    "omwatch search flaky test --since 2w --kind passage",
    "omwatch search --file src/cart.py",
    context_settings={"ignore_unknown_options": True},  # so that `search --force` or `-Werror` is a query
)
@click.argument("query", nargs=-1)
@click.option(
    "--limit", type=click.IntRange(1, 1000), default=10, show_default=True, help="The most hits to show."
)
@scope_option
@click.option("--kind", type=click.Choice(["note", "memory", "passage"]), help="Only hits of this kind.")
@click.option(
    "--role",
    type=click.Choice([role.value for role in Role]),
    help="Only passages of this speaker, such as your own words.",
)
@filter_options
@click.option("--session", metavar="ID", help="Only this session: its id, the start of that, or its file.")
@click.option("--as-of", metavar="DATE", help="Only what was known on that day.")
@click.option(
    "--type", help="Only notes about this type of subject, such as person or decision; `note` for any."
)
@project_option
@store_option
def search(query: tuple[str, ...], scope: str, session: str | None, **fields: Any) -> Result:
    """Search every note, memory and session. With no QUERY, list the newest. Exits 1 if nothing matches."""
    for word in query[1:]:
        if re.fullmatch(r"--[a-z-]+", word):
            screen.warn(f"{word} is not an option of `search`, so it is searched for.")
    reply = perform(
        "search",
        query=" ".join(query),
        scope=scope,
        session=session and session_name(session),
        **asking.asker(),
        **fields,
    )
    for unreadable in reply["unreadable"]:
        screen.warn(f"Cannot read {shorten(unreadable)}. The line is kept.")
    return Result(
        reply,
        _lines(reply, scope, not query and len(reply["hits"]) == fields["limit"]),
        ok=bool(reply["hits"]),
    )


def _lines(reply: SearchResult, scope: str, is_cut: bool) -> Iterator[Line]:
    if not reply["hits"]:
        yield f"No memory matches. {'The index is caught up.' if reply['caught_up'] else _BEHIND}"
    if reply["closest"]:
        yield [Styled("These are only the closest:", dim=True)]
    for hit in reply["hits"] or reply["closest"]:
        labels = [
            hit["date"],
            *(_place(hit) if hit["kind"] == "passage" else (hit["kind"], hit["relevance"], hit["status"])),
            shorten(hit["project"]) if scope == "all" and hit["project"] else None,
            "global" if hit["scope"] == "global" else None,
            hit["privacy"] if hit["privacy"] in ("sensitive", "secret") else None,
        ]
        yield [Styled(hit["id"], "yellow"), "  ", Styled("  ".join(filter(None, labels)), dim=True)]
        for remark in remarks(hit):
            yield ["  ", Styled(f"({remark})", "yellow")]
        for part in (
            part for paragraph in _paragraphs(hit) for part in screen.wrap(" ".join(paragraph.split()), 2)
        ):
            yield ["  ", *_highlighted(part, reply["terms"])]
    if is_cut:
        yield [
            Styled(f"These are the newest {len(reply['hits'])}. Raise --limit for any older ones.", dim=True)
        ]
    if reply["hits"] and not reply["caught_up"]:
        yield [Styled(_BEHIND, dim=True)]


def _place(hit: HitJson) -> tuple[str | None, ...]:
    return (
        hit["role"],
        hit["agent"],
        f"session {hit['session_id']}",
        None if hit["status"] == "active" else hit["status"],
    )


def _paragraphs(hit: HitJson) -> list[str]:
    """What came next starts a line of its own."""
    excerpt = hit["excerpt"]
    text = f"{hit['text']}\n[cites, {hit['role']}] {excerpt}" if excerpt else hit["text"]
    return re.split(r"\n(?=\[(?:then|cites), )", text)


def _highlighted(line: str, terms: list[str]) -> Iterator[str | Styled]:
    for part, is_marked in highlight.pieces(line, terms):
        yield Styled(part, "cyan", bold=True) if is_marked else part


@command("omwatch eval questions.jsonl", "omwatch eval cases.toml --json", name="eval")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@project_option
@store_option
def eval(file: Path, project: str, store: str | None) -> Result:
    """Score search against FILE: JSON lines, or TOML [[case]] tables, of query, expect and project.

    A case may name `entries` and `sessions` as well as `expect`, or instead of it.
    """
    from omwatch.search import evaluation

    answers, modes, every = [], set(), evaluation.read(file)
    with asking.dispatcher() as dispatcher:
        for case in every:
            began, folder = time.perf_counter(), absolute(case.project or project)
            reply = dispatcher.perform(
                "search",
                asking.audience(),
                query=case.query,
                limit=evaluation.DEPTH,
                project=folder,
                store=store,
                timeout_ms=60_000,
            )
            answers.append(case.answered_by(reply["hits"], time.perf_counter() - began))
            modes.add(reply["mode"])
    scores: dict[str, Any] = evaluation.summarise(answers) | {"mode": "+".join(sorted(modes))}
    lines = [
        f"{scores['cases']} cases, {scores['mode']}",
        f"hit@1 {scores['hit@1']:.3f}   hit@5 {scores['hit@5']:.3f}   MRR {scores['mrr']:.3f}",
        f"latency p50 {scores['latency_ms']['p50']:.1f} ms, p95 {scores['latency_ms']['p95']:.1f} ms",
    ]
    if sessions := scores.get("sessions"):
        lines.append(
            f"of {sessions['cases']} that name sessions, a right one is first for {sessions['first']} "
            f"and in the first five hits for {sessions['first_five']}"
        )
    if phrases := scores.get("phrases"):
        lines.append(
            f"of {phrases['cases']} that expect words, {phrases['shown']} have them in the first 4,000 characters"
        )
    if scores["unanswerable"]:
        lines.append(
            f"{scores['unanswerable_with_hits']} of the {scores['unanswerable']} that expect nothing got hits"
        )
    return Result(scores, lines)
