from omwatch.render import hits
from omwatch.search.hit import Hit


def test_what_a_hit_has_to_do_with_others_outlasts_the_cutting_of_its_text():
    note = Hit("n1", "note", "word " * 100, "active", "2025-12-01", None, None, replaces=tuple("abcde"))
    reflection = Hit("r1", "reflection", "text", "active", "2025-06-01", None, "p", rests_on_closed=("a",))
    assert hits.line(note, 120).startswith("[n1] 2025-12-01 note active (replaces a, b, c and 2 more): word")
    assert (
        hits.line(reflection)
        == "[r1] 2025-06-01 reflection active (may be outdated, rests on closed a): text"
    )
