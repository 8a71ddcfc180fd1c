import pytest

from omwatch.repositories import remotes


@pytest.fixture
def origin(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".gitconfig").write_text('[url "git@github.com:"]\n\tinsteadOf = gh:\n')

    def origin(url, name="origin"):
        (tmp_path / "config").write_text(f'[core]\r\n[remote "{name}"]\r\n\turl = {url}\r\n')
        return remotes.of(tmp_path, tmp_path)[0]

    return origin


@pytest.mark.parametrize(
    "spellings",
    [
        """git@github.com:acme/shop.git https://github.com/acme/shop https://me:pw@www.GitHub.com/Acme/Shop.git/
           ssh://git@ssh.github.com:443/acme/shop.git git://github.com/acme/shop "github.com:/acme/shop"
           gh:acme/shop""",
        """git@ssh.dev.azure.com:v3/acme/Web%20Shop/shop https://acme@dev.azure.com/acme/Web%20Shop/_git/shop
           https://acme.visualstudio.com/DefaultCollection/Web%20Shop/_git/shop""",
        "ssh://git@code.acme.com:7999/web/shop.git https://code.acme.com/scm/web/shop.git",
        "/srv/git/shop /srv/git/shop/.git file:///srv/git/shop/",
    ],
)
def test_every_spelling_gives_one_name(origin, spellings):
    [name] = set(map(origin, spellings.split()))
    assert name.endswith("shop")


def test_another_host_owner_or_name_is_another_origin(origin):
    urls = ["gh:acme/shop", "gh:other/shop", "gh:acme/shop2", "git@gitlab.com:acme/shop", "/srv/acme/shop"]
    assert len(set(map(origin, urls))) == len(urls)


def test_a_shared_upstream_is_no_origin(origin):
    assert origin("gh:templates/shop", "upstream") is None
