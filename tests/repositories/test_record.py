import itertools

from omwatch.repositories import grouping
from omwatch.repositories.registry import Folder, ProjectRegistry, Tie

SHOP, CLONE, THIRD = (Folder(f"/{name}", origin="host/shop") for name in ("shop", "clone", "third"))
IDS = [each.project.id for each in (SHOP, CLONE, THIRD)]


def opened(path):
    record = ProjectRegistry(path)
    record.catch_up()
    return record


def test_lines_in_any_order_give_the_same_repositories(tmp_path):
    record = opened(tmp_path / "first")
    for each in (SHOP, CLONE, THIRD._replace(origin="host/other"), THIRD):
        record.put(each)
    record.tie(Tie.LINKED, *IDS[:2])
    record.tie(Tie.APART, *IDS[:2])
    for number, lines in enumerate(itertools.permutations(record.path.read_bytes().splitlines()[1:])):
        other = opened(tmp_path / str(number))
        other.merge([*lines, *record.path.read_bytes().splitlines()])
        assert [set(grouping.members(other, id)) for id in IDS[:2]] == [{IDS[0], IDS[2]}, {IDS[1]}]


def test_a_torn_or_damaged_line_spoils_no_other(tmp_path):
    path = tmp_path / "record"
    path.write_bytes(b'[1]\n{"project": "x", "root": 7, "at": 1}\n\n\xff\n{"project": "x", "ro')
    opened(path).put(SHOP)
    again = opened(path)
    assert again.folder(IDS[0]) == SHOP
    assert again.damaged_lines == 4


def test_a_path_that_is_not_utf_8_reads_back(tmp_path):
    odd = Folder("/caf\udce9\n")
    opened(tmp_path / "record").put(odd)
    assert opened(tmp_path / "record").folder(odd.project.id) == odd
