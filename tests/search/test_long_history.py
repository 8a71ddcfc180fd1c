"""Where a word is too common to be read whole. The budgets are cut, so that a few hundred texts are a long history."""

import itertools
from datetime import date

import pytest

from omwatch.model.filter import Filter
from omwatch.search import postings, segments
from omwatch.store import passages
from tests.support.ledgers import observation

COMMON = ("build", "cache", "deploy", "queue")
KINDS = ["memory", "passage"]


@pytest.fixture(autouse=True)
def small_budgets(monkeypatch):
    for module, name, budget in (
        (segments.PassageSegment, "postings_budget", 20),
        (segments.Segment, "postings_budget", 20),
        (postings, "_FEW", 20),
        (postings, "_MOST", 40),
    ):
        monkeypatch.setattr(module, name, budget)


def tell(ledger, kind, text, day="2026-03-01"):
    if kind == "passage":
        ledger.say(text, timestamp=f"{day}T09:00:00.000Z")
    else:
        ledger.record(
            observation(text, [ledger.say("ok")], timestamp=f"{day} 09:00"), timestamp=f"{day}T09:00:00.000Z"
        )


def crowd(archive, kind):
    """Each common word is in a quarter of these, and no two words are in the same one."""
    ledger = archive.ledger()
    for number, word in zip(range(600), itertools.cycle(COMMON)):
        tell(ledger, kind, f"the {word} of job{number}")
    return ledger


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("build cache deploy", "the build cache breaks the deploy"),
        ("quokka queue", "the quokka queue is full"),
    ],
)
def test_the_oldest_text_leads_if_the_words_meet_only_there(archive, ask, kind, query, answer):
    tell(first := archive.ledger(), kind, answer)
    for number in range(10):
        tell(first, kind, f"a quokka in job{number}")
    assert ask(query, first, crowd(archive, kind), filter=Filter(kind))[0].text == answer


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("query", ["deploy", "deploy queue"])
def test_common_words_find_something_even_if_they_never_meet(archive, ask, kind, query):
    hits = ask(query, crowd(archive, kind), filter=Filter(kind), strict=False)
    assert len(hits) == 4 and all(set(query.split()) & set(each.text.split()) for each in hits)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("narrowing", ["session", "until", "as_of"])
def test_a_filter_finds_a_common_word_behind_all_that_is_newer(archive, ask, kind, narrowing):
    tell(first := archive.ledger(), kind, "the deploy is on Fridays", "2025-01-10")
    given = {"session_ids": [first.session_id]} if narrowing == "session" else {narrowing: date(2025, 2, 1)}
    hits = ask("deploy", first, crowd(archive, kind), filter=Filter(kind, **given))
    assert [each.text for each in hits] == ["the deploy is on Fridays"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_common_word_is_found_in_the_newest_session_though_that_was_read_first(archive, ask, kind):
    tell(newest := archive.ledger(), kind, "deploy on Fridays, and deploy by hand", "2026-06-01")
    hits = ask("deploy", newest, crowd(archive, kind), filter=Filter(kind))
    assert "deploy on Fridays, and deploy by hand" in [each.text for each in hits]


def test_a_passage_that_the_asker_may_not_match_is_not_found_where_common_words_meet(archive, ask):
    tell(first := archive.ledger(), "passage", "the build cache breaks the deploy")
    [hit, *_] = ask("build cache deploy", first, crowd(archive, "passage"))
    hidden = {each.number for each in passages.with_id(archive.db, hit.id)}
    hits = ask("build cache deploy", excluded_passages=hidden, strict=False)
    assert hits and hit.id not in [each.id for each in hits]


def test_the_rows_that_a_search_reads_do_not_grow_with_a_common_word(archive, ask, monkeypatch):
    read, coverage = [], postings.coverage
    monkeypatch.setattr(
        postings, "coverage", lambda *given: read.append(len(found := coverage(*given))) or found
    )
    ask("deploy", crowd(archive, "passage"))
    ask("deploy", *(crowd(archive, "passage") for _ in range(3)))
    assert 0 < read[-1] <= 2 * read[0] < 150


@pytest.mark.parametrize("kind", KINDS)
def test_a_word_that_fills_the_latest_session_is_not_taken_for_common(archive, ask, monkeypatch, kind):
    ask("deploy", crowd(archive, kind))
    latest = archive.ledger()
    for number in range(12):
        tell(latest, kind, f"a quokka in job{number}")
    frequencies, split = [], postings.split

    def record(terms, budget):
        terms = list(terms)
        frequencies.extend(term.frequency for term in terms)
        return split(terms, budget)

    monkeypatch.setattr(postings, "split", record)
    ask("quokka", latest, filter=Filter(kind))
    assert max(frequencies) == 12
