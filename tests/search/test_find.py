from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from omwatch.model.filter import Filter
from omwatch.repositories.project import Project
from omwatch.search import index
from omwatch.search.find import find
from omwatch.search.newest import newest
from omwatch.search.query import Query
from omwatch.store import database, metadata
from tests.support.ledgers import observation

MEMORIES = {
    "camel": "getUserById returns null for deleted accounts",
    "snake": "parse_invoice_total rounds half up",
    "path": "The router lives in src/web/routes.tsx",
    "code": "tsc fails with TS2345 on the cart reducer",
    "hyphen": "We pinned lean-ctx in CI",
    "accent": "Prices for the München café use commas",
    "chinese": "数据库连接池的大小是二十",
    "japanese": "ユーザーはダークモードを好む",
    "korean": "배포는 금요일에 하지 않는다",
    "hindi": "उपयोगकर्ता हिन्दी पसंद करता है",
    "lower": "we chose postgresql over mysql",
    **{version: f"The parser is pinned at {version}" for version in ("2.5.7", "5.2.7", "7.2.5")},
    **{language: f"The plugin is written in {language}." for language in ("C", "C#", "C++", "F#")},
    "thai": "เราเริ่มโครงการใหม่เมื่อวานนี้",
    "lao": "ພວກເຮົາເລີ່ມໂຄງການໃໝ່",
    "khmer": "យើងចាប់ផ្តើមគម្រោងថ្មី",
    "particle": "서버는 서울에 있다",
    "russian": "Причина ошибки найдена",
    "german": "Die Größe ist begrenzt",
    "polish": "Biuro w Łodzi",
    "greek": "Το σφάλμα διορθώθηκε",
    "hebrew": "שָׁלוֹם לכולם",
    "arabic": "الْكِتَابُ جديد",
    "vowels": "किताब और काम",
    "file": "Totals are computed in src/cart.py",
    "date": "The freeze began on 2025-11-03",
}


@pytest.fixture
def search(archive):
    def search(text, *ledgers, limit=10, **options):
        index.prepare(archive.db)
        for ledger in ledgers:
            archive.read(ledger)
        with database.transaction(archive.db):
            index.add_new(archive.db, ())
            while index.run_step(archive.db):
                pass
        query = Query(text, [Project(archive.project).id], limit, Filter("memory", **options))
        if not text.strip():
            return newest(archive.db, query, 0)
        found = find(archive.db, query)
        return [] if found.is_weak else found.hits

    return search


@pytest.fixture
def varied(archive, search):
    ledger = archive.ledger()
    for content in MEMORIES.values():
        ledger.observe(content, relevance="low")
    search("", ledger)


@pytest.mark.parametrize(
    ("query", "name"),
    [
        *[
            (each, "camel")
            for each in ("getUserById", "getuserbyid", "get_user_by_id", "user by id", "deleting an account")
        ],
        *[(each, "snake") for each in ("parse_invoice_total", "parseInvoiceTotal", "invoice totals")],
        *[(each, "path") for each in ("src/web/routes.tsx", "routes.tsx")],
        *[(each, "code") for each in ("TS2345", "ts2345", "2345", "ＴＳ２３４５")],
        *[(each, "hyphen") for each in ("lean-ctx", "lean ctx", "LeanCtx")],
        *[(each, "accent") for each in ("munchen cafe", "MÜNCHEN", "cafe\u0301")],
        *[
            ("连接池", "chinese"),
            ("池", "chinese"),
            ("ダークモード", "japanese"),
            ("금요일", "korean"),
            ("हिन्दी", "hindi"),
        ],
        *[("PostgreSQL", "lower"), ("what did we choose?", "lower")],
        *[
            ("โครงการ", "thai"),
            ("ໂຄງການ", "lao"),
            ("គម្រោង", "khmer"),
            ("서버를", "particle"),
            ("서버에서", "particle"),
        ],
        *[("ошибка", "russian"), ("Grösse", "german"), ("lodzi", "polish"), ("σφαλμα", "greek")],
        *[("שלום", "hebrew"), ("كتاب", "arabic"), ("किताबें", "vowels"), ("ダークモードが好き", "japanese")],
        *[("src/cart.py", "file"), ("cart.py", "file"), ("2025-11-03", "date")],
    ],
)
def test_it_knows_code_and_other_scripts(varied, search, query, name):
    assert search(query)[0].text == MEMORIES[name]


@pytest.mark.parametrize(
    ("query", "name"),
    [(each, each) for each in ("2.5.7", "5.2.7", "7.2.5", "C", "C#", "C++", "F#")]
    + [("v5.2.7", "5.2.7"), ("5.2", "5.2.7"), ("c++", "C++")],
)
def test_punctuation_that_matters_tells_things_apart(varied, search, query, name):
    assert [hit.text for hit in search(query)] == [MEMORIES[name]]


@pytest.mark.parametrize(
    "query",
    [
        *("kubernetes autoscaler", "TS9999", "what is the", "?!", "cart abandonment emails rate"),
        *("src/retry.py", "retry.py", "5.7.2", "कीमत", "कम", "โรงแรม"),
    ],
)
def test_a_miss_is_empty(varied, search, query):
    assert search(query) == []


SYNTAX = st.sampled_from(
    ['"', "AND", "NOT", "NEAR(", "*", ":", "^", "-", "{", "'", "\0", "\ud83d", "cart", "\u0301", " "]
)


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(query=st.lists(SYNTAX | st.text()).map("".join))
def test_any_string_is_a_valid_query(varied, search, query):
    assert {hit.text for hit in search(query)} <= set(MEMORIES.values())


def test_sources_and_dates_are_searched_within_bounds(archive, search):
    ledger = archive.ledger()
    filler = "filler " * 1000
    sources = [
        ledger.say(f"aardvark {filler} beyond"),
        ledger.append(
            "message", message={"role": "toolResult", "isError": True, "content": f"{filler} ECONNRESET"}
        ),
        ledger.append(
            "message", message={"role": "bashExecution", "command": "hush", "excludeFromContext": True}
        ),
    ]
    ledger.record(observation("a fact", sources, timestamp="2023-05-08 13:56"))
    search("", ledger)
    found = [
        each
        for each in ("aardvark", "beyond", "ECONNRESET", "hush", "8 May 2023", "2023-05-08")
        if search(each)
    ]
    assert found == ["aardvark", "beyond", "ECONNRESET", "8 May 2023", "2023-05-08"]
    # The rest of a long source leads to the memory through its passages, and is not indexed twice.
    assert archive.rows("SELECT rowid FROM search_index('§beyond')") == []


def test_a_memory_is_one_hit_however_often_it_occurs(archive, search):
    ledger = archive.ledger()
    other = ledger.observe("the cache is cold at dawn and slow to fill")
    [repeated] = {ledger.observe("the cache is warm") for _ in range(80)}
    hits = search("cache", ledger, ledger.fork(archive.root / "fork.jsonl"))
    assert [hit.id for hit in hits] == [repeated, other]


def test_status_breaks_a_near_tie_but_not_a_clear_win(archive, search):
    ledger = archive.ledger()
    active = ledger.observe("queue uses redis streams")
    fork_point = ledger.leaf
    off_branch = ledger.observe("queue uses redis lists")
    dropped = ledger.observe(
        "queue uses redis pubsub", [ledger.say("about: queue uses redis x", parent=fork_point)]
    )
    ledger.drop(dropped)
    hits = search("queue redis", ledger)
    assert [(hit.id, hit.status) for hit in hits] == [
        (active, "active"),
        (off_branch, "off-branch"),
        (dropped, "dropped"),
    ]
    assert search("redis pubsub")[0].id == dropped


def test_as_of_keeps_what_was_recorded_by_that_day_however_much_came_later(archive, search):
    ledger = archive.ledger()
    early = ledger.observe(
        "the build takes ten minutes on the old runners", timestamp="2025-01-10T12:00:00.000Z"
    )
    for number in range(100):
        ledger.observe(f"build {number}")
    assert [hit.id for hit in search("build", ledger, as_of=date(2025, 1, 11))] == [early]
    assert [hit.id for hit in search("", as_of=date(2025, 1, 11))] == [early]
    assert search("build", as_of=date(2025, 1, 8)) == []


def test_no_query_lists_the_newest_and_an_id_finds_its_memory(archive, search):
    ledger = archive.ledger()
    ids = [
        ledger.observe(f"fact {number}", relevance=relevance)
        for number, relevance in enumerate(["low", "high"] * 3)
    ]
    assert [hit.id for hit in search(" ", ledger, limit=4)] == ids[:1:-1]
    assert [hit.id for hit in search(ids[0])] == ids[:1]


def test_evidence_that_arrives_late_becomes_searchable(archive, search):
    ledger = archive.ledger()
    memory = ledger.observe("a fact", ["late"])
    assert search("aardvark", ledger) == []
    ledger.say("aardvark", id="late")
    assert [hit.id for hit in search("aardvark", ledger)] == [memory]


def test_the_index_can_be_rebuilt_from_the_archive_alone(archive, varied, search):
    before = search("March 2026")
    metadata.put(archive.db, "index_version", None)
    index.prepare(archive.db)
    assert not index.is_complete(archive.db)
    assert archive.rows("SELECT count(*) FROM memory_documents") == [(0,)]
    assert search("March 2026") == before != []
