"""Stored text as HTML. It is hostile, so it can make no element but Markdown's own, and can load nothing."""

from __future__ import annotations

import contextlib
import functools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pygments
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name

from omwatch.render import highlight
from omwatch.system.text import inert

# In characters. Longer text or code is shown as it is, since parsing can be made to take very long.
_MAX_MARKDOWN = 30_000
_MAX_COLOURED = 4_000
_LANGUAGES = frozenset(
    """
    bash c cpp csharp css diff dockerfile go html ini java javascript js json jsx kotlin lua make php py python rb ruby
    rs rust sh shell sql swift toml ts tsx typescript xml yaml yml zsh
    """.split()
)
_MARKDOWN_MARKS = re.compile(
    r"(?m)^(?:…? ?#{1,6} +|```.*|[-|: ]{4,}$)|\[([^][\n]{1,200})\]\([^()\s]{1,500}\)"
)
_JSON_KEY = re.compile(r'"(\w+)": ?')
_JSON_MARKS = re.compile(r'\\n|","|(?m:,$)|\\(?=")|(?<!\\)"|[][{}]')
_FOLLOWED = ("http://", "https://")
_TOP_HEADING = 3  # the page's own come first


def marked(text: str, terms: Sequence[str] = ()) -> Markup:
    return Markup().join(
        Markup("<mark>{}</mark>").format(part) if is_marked else part
        for part, is_marked in highlight.pieces(inert(text), terms)
    )


def advice(text: str) -> Markup:
    """omwatch's own words, in which commands stand between backticks."""
    parts = inert(text).split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts)
    )


def snippet(text: str, terms: Sequence[str] = ()) -> Markup:
    """A piece of a message, whose Markdown or JSON may be cut anywhere."""
    if len(_JSON_KEY.findall(text)) > 1:
        text = _JSON_MARKS.sub(
            lambda found: "\n" if found[0] in ("\\n", '","') else "", _JSON_KEY.sub(r"\n\1: ", text)
        )
    parts = re.split(r"`([^`\n]+)`", _MARKDOWN_MARKS.sub(r"\1", text))
    return Markup().join(
        Markup("<code>{}</code>").format(marked(part, terms))
        if at % 2
        else marked(re.sub(r"\n\s*", "\n", part.replace("**", "")), terms)
        for at, part in enumerate(parts)
    )


def diff(text: str, terms: Sequence[str] = ()) -> Markup:
    kinds = {"+": "added", "-": "removed"}
    return Markup().join(
        Markup('<span class="{}">{}</span>').format(kinds.get(line[0], "same"), marked(line, terms))
        for line in text.splitlines(keepends=True)
    )


def _as_a_list(value: object, indent: str = "") -> Iterator[str]:
    pairs = (
        value.items() if isinstance(value, dict) else enumerate(value, 1) if isinstance(value, list) else ()
    )
    for key, item in pairs:
        is_nested = isinstance(item, dict | list)
        words = ("" if item else "none") if is_nested else str(item).replace("\n", f"\n{indent}  ")
        yield f"{indent}- **{str(key).replace('_', ' ')}:** {words}"
        yield from _as_a_list(item, f"{indent}  ")


def markdown(text: str, terms: Sequence[str] = ()) -> Markup:
    with contextlib.suppress(ValueError, RecursionError):  # a reviewer may answer in JSON
        text = "\n".join(_as_a_list(json.loads(text))) or text
    if len(text) > _MAX_MARKDOWN:
        return Markup('<pre class="plain">{}</pre>').format(marked(text, terms))
    return Markup(inert(_PARSER.render(text, {"terms": terms})))


class _Renderer(RendererHTML):
    """Each method writes the token of its name."""

    def text(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return str(marked(tokens[idx].content, env["terms"]))

    def code_inline(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"<code>{marked(tokens[idx].content, env['terms'])}</code>"

    def fence(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        code, language = tokens[idx].content, tokens[idx].info.strip().lower()
        shown = str(marked(code, env["terms"]))
        if language in _LANGUAGES and len(code) <= _MAX_COLOURED and "<mark>" not in shown:
            shown = pygments.highlight(code, _lexer(language), _COLOURS)
        return f"<pre><code>{shown}</code></pre>\n"

    code_block = fence

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """Link only to web addresses. Any other is a file's, or would lead into these pages."""
        address = str(tokens[idx].attrs["href"])
        if address.lower().startswith(_FOLLOWED):
            return f'<a href="{escape(address)}" title="{escape(address)}" rel="noreferrer nofollow" target="_blank">'
        return f'<a class="unlinked" title="{escape(address)}">'

    def heading_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"<h{_level_of(tokens[idx])}>"

    def heading_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"</h{_level_of(tokens[idx])}>\n"

    def td_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """The policy allows no `style`."""
        return f'<{tokens[idx].tag} class="{str(tokens[idx].attrs.get("style", "")).rpartition(":")[2]}">'

    th_open = td_open


def _level_of(heading: Token) -> int:
    return min(6, int(heading.tag[1]) + _TOP_HEADING - 1)


@functools.cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language)


_COLOURS: HtmlFormatter[str] = HtmlFormatter(nowrap=True, classprefix="code-")
# Without `image`, an image is a link. Without `reference`, a line such as `[error]: timeout` stays in view.
_PARSER = (
    MarkdownIt("commonmark", {"html": False, "breaks": True}, renderer_cls=_Renderer)
    .enable(["table", "strikethrough"])
    .disable(["image", "reference"])
)
