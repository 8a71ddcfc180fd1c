import pytest

from omwatch.leanctx import facts, plan
from omwatch.leanctx.facts import Fact
from omwatch.leanctx.plan import FactRow, FactStage, Sent
from omwatch.model.status import MemoryStatus
from omwatch.store.memories import Memory


def memory(number, grade="high", status="active"):
    return Memory(
        "p", f"{number:012x}", grade, MemoryStatus(status), f"{number:05}", "", "text", "2026-03-01 09:00"
    )


def ours(number, **fields):
    return facts.fact_for(memory(number, **fields))


def theirs(count, live=True):
    return [FactRow(Fact("user", f"k{number}", "mine", 0.8), live) for number in range(count)]


@pytest.mark.parametrize(
    ("grade", "status", "kind", "value", "confidence"),
    [
        ("low", "active", "observation", "2026-03-01 09:00 [low] text", 0.45),
        ("medium", "active", "observation", "2026-03-01 09:00 [medium] text", 0.60),
        ("high", "off-branch", "observation", "[off-branch] 2026-03-01 09:00 [high] text", 0.40),
        ("critical", "active", "observation", "2026-03-01 09:00 [critical] text", 0.95),
        ("low", "dropped", "observation", "[historical:dropped] 2026-03-01 09:00 [low] text", 0.20),
        ("reflection", "active", "reflection", "text", 0.90),
    ],
)
def test_the_mapping_is_the_bridges_with_off_branch_labelled(grade, status, kind, value, confidence):
    expected = Fact(f"observational-memory-{kind}", f"om:{kind}:000000000001", value, confidence)
    assert ours(1, grade=grade, status=status) == expected


@pytest.mark.parametrize(
    ("cap", "others", "budget"), [(200, 0, 100), (200, 70, 80), (200, 190, 0), (41, 0, 20)]
)
def test_the_budget(cap, others, budget):
    assert facts.budget(cap, others) == budget


def test_the_newest_twenty_come_first_and_dropped_last():
    fresh = [memory(number, "low") for number in range(120, 100, -1)]
    rest = [
        *(memory(2, "critical"), memory(1, "reflection"), memory(3, "critical", "off-branch")),
        *(memory(4), memory(200, "high", "off-branch"), memory(6, "low"), memory(5, "medium")),
        memory(300, "critical", "dropped"),
    ]
    assert facts.best_first(sorted(fresh + rest, key=lambda each: each.id)) == fresh + rest


def decide(held, candidates, others=(), **options):
    rows = [FactRow(fact, True) for fact in held] + list(others)
    sent = {fact.key: Sent(fact.digest, FactStage.PRESENT) for fact in held}
    return plan.decide(20, rows, sent, candidates, {fact.key for fact in held}, **options)


def test_with_slack_a_new_fact_goes_in_before_the_worst_is_trimmed():
    held = [ours(number) for number in range(10)]
    todo = decide(held, [ours(99), *held])
    assert todo.remove == []
    assert todo.add == [ours(99)]
    assert todo.trim == [held[-1].key]


def test_at_the_ceiling_room_is_made_first_and_superseded_rows_count():
    held = [ours(number) for number in range(5)]
    todo = decide(held, [ours(99), *held], theirs(10, live=False))
    assert todo.budget == 5
    assert todo.remove == [held[-1].key]
    assert todo.add == [ours(99)]
    assert todo.trim == []


def test_a_row_that_the_archive_cannot_restore_is_somebody_elses():
    todo = plan.decide(20, [FactRow(ours(1), True)], {}, [], removable=set())
    assert todo.remove == []
    assert todo.trim == []
    assert todo.other_rows == 1


def test_a_summary_row_that_quotes_our_key_is_not_ours():
    assert not FactRow(Fact("summary", ours(1).key, "x", 0.5), True).is_ours


def test_an_interrupted_call_is_not_mistaken_for_an_eviction():
    sent = {str(stage): Sent("d", stage) for stage in FactStage}
    assert plan.observe(sent, []) == {"present": ("d", "evicted"), "evicted": ("d", "evicted")}
