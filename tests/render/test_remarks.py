from omwatch.render import hits

HIT = {
    "status": "active",
    "scope": "project",
    "type": None,
    "relevance": None,
    "excerpt": None,
    "count": 1,
    "later_than": None,
    "replaces": [],
    "rests_on_closed": [],
    "code_changed": False,
}


def test_remarks_are_kept_when_the_text_is_cut():
    note = {
        **HIT,
        "id": "n1",
        "kind": "note",
        "text": "word " * 100,
        "date": "2025-12-01",
        "replaces": [*"abcde"],
    }
    assert hits.line(note, 120).startswith("[n1] 2025-12-01 note active (replaces a, b, c and 2 more): word")


def test_a_reflection_that_rests_on_a_closed_memory_says_so():
    hit = {
        **HIT,
        "id": "r1",
        "kind": "reflection",
        "text": "text",
        "date": "2025-06-01",
        "rests_on_closed": ["a"],
    }
    assert hits.line(hit) == "[r1] 2025-06-01 reflection active (may be outdated, rests on closed a): text"
