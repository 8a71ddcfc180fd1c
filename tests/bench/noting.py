"""What saving a note and searching cost as the notes grow in number, in one file and in many."""

import resource

import psutil

from tests.bench.generate import Prose
from tests.bench.measuring import ratio
from tests.bench.searching import mean_cpu, questions
from tests.support.ledgers import memory_id

NOTES = 20_000
_NOTES_PER_FILE = 50
_QUESTIONS = 100
_SAVES = 12
_SUBJECT = "Topic 0"


def rows(new_home):
    prose, baseline = Prose(), f"At {NOTES // 4:,}"
    homes = [_with_notes(new_home(), prose, count, count) for count in (NOTES, NOTES // 4)]
    size = f"at {NOTES:,} notes in one file, mean"
    yield ratio(f"CPU of a search {size}", baseline, *mean_cpu(homes, questions(prose, _QUESTIONS)), 2)
    for name, save in (("a save over the socket", _save_over_socket), ("`note add`", _save_by_command)):
        rounds = [
            [(_cpu(home, save, prose.words(12)), _cpu(home, _search, query)) for home in homes]
            for query in questions(prose, _SAVES + 1)
        ][1:]
        for step, work in enumerate((name, f"the first search after {name}")):
            seconds = [sum(costs[step] for costs in column) / _SAVES for column in zip(*rounds, strict=True)]
            yield ratio(f"CPU of {work} {size}", baseline, *seconds, 2)
    for home in homes:
        home.stop()

    homes = [_with_notes(new_home(), prose, count, _NOTES_PER_FILE) for count in (NOTES, NOTES // 4)]
    seconds = mean_cpu(homes, questions(prose, _QUESTIONS))
    yield ratio(f"CPU of a search at {NOTES:,} notes, {_NOTES_PER_FILE} a file, mean", baseline, *seconds, 3)


def _save_over_socket(home, text):
    fields = {"text": text, "name": _SUBJECT, "global": True, "timeout_ms": 100_000}
    assert home.request("note_add", project=str(home.project), **fields)["created"]


def _save_by_command(home, text):
    assert home.json("note", "add", text, "--global", "--name", _SUBJECT)["created"]


def _search(home, query):
    assert home.request("search", query=query, project=str(home.project), timeout_ms=100_000)["ok"]


def _cpu(home, work, text):
    """The CPU time of the daemon, of the command if there is one, and of every git that either ran."""

    def used():
        daemon = psutil.Process(home.daemon.pid).cpu_times()
        return sum(daemon[:4]) + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    work(home, text)
    return used() - before


def _with_notes(home, prose, count, per_file):
    (folder := home.root / ".local/share/omwatch/notes/global/topic").mkdir(parents=True)
    for file in range(count // per_file):
        texts = (f"{prose.words(6)} {prose.words(6)}" for _ in range(per_file))
        facts = "".join(
            f"- (since 2025-{(file + row * 12 // count) % 12 + 1:02}) {text} [id:{memory_id(text)} trust:stated]\n"
            for row, text in enumerate(texts)
        )
        (folder / f"{file}.md").write_text(
            f"---\ntype: topic\nname: Topic {file}\n---\n\n## Facts\n\n{facts}"
        )
    home.start()
    assert len(home.request("note_list", project=str(home.project))["notes"]) == count
    return home
