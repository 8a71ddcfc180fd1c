import pytest


@pytest.fixture
def learn(home):
    """Hold a session in a folder and archive it. Returns its memory's id."""

    def learn(folder, word):
        id = home.ledger(folder).observe(f"The mascot of this work is the {word}")
        home.json("sync", cwd=folder if folder.exists() else None)
        return id

    return learn


@pytest.fixture
def mascots(home):
    """Those that a search from a folder finds, in memories, passages and notes."""

    def mascots(folder):
        return {hit["text"].split()[-1] for hit in home.hits("mascot", "--limit", 50, cwd=folder)}

    return mascots
