from hypothesis import given, settings
from hypothesis import strategies as st

from omwatch.model.tree import ROOT, Tree


def grow(choices):
    """A tree, and the same tree as a plain map from each place to its path."""
    tree, paths = Tree({}, ROOT), {ROOT: []}
    for choice in choices:
        parent = tree.leaf if choice is None else list(paths)[choice % len(paths)]
        place = tree.append(parent)
        paths[place] = [*paths[parent], place]
    return tree, paths


trees = st.lists(st.none() | st.integers(0, 99), min_size=1, max_size=25)


def test_a_linear_ledger_is_one_run_and_crosses_nothing():
    tree, _ = grow([None] * 1000)
    assert len(tree.runs) == 1
    assert tree.take_changes()[1] == {}


@settings(derandomize=True, database=None)
@given(trees, st.integers(0, 99))
def test_runs_answer_as_walking_the_parents_would(choices, pick):
    tree, paths = grow(choices)
    tree.move_leaf(list(paths)[pick % len(paths)])
    for place in list(paths)[1:]:
        below = [end for end in paths if place in paths[end]]
        assert [end for end in paths if tree.on_path(place, end)] == below
        assert tree.seen_from(place) == (tree.leaf if tree.leaf in below else below[-1])


@settings(derandomize=True, database=None)
@given(trees, st.integers(0, 99))
def test_a_move_crosses_exactly_what_the_two_paths_do_not_share(choices, pick):
    tree, paths = grow(choices)
    tree.take_changes()
    old, new = tree.leaf, list(paths)[pick % len(paths)]
    tree.move_leaf(new)
    spans = tree.take_changes()[1]
    crossed = {p for p in paths if p.run in spans and spans[p.run][0] <= p.number <= spans[p.run][1]}
    assert crossed == set(paths[old]) ^ set(paths[new])
