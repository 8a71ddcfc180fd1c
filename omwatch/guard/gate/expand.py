"""Word expansion: quotes, tildes, variables, substitutions and braces. Globs stay as patterns."""

import os
import re
from fnmatch import fnmatchcase

from tree_sitter import Node

from omwatch.guard.gate.credentials import variable_mark
from omwatch.guard.gate.marks import NAME, OPAQUE, derived, has
from omwatch.guard.gate.output import unescape
from omwatch.guard.gate.scope import MAX_CHARACTERS, MAX_PATH, Runner, Scope, TooComplex, bounded
from omwatch.guard.gate.syntax import spans, substitutions

MAX_WORDS = 2000
# Unquoted separators and brace syntax, set apart from the same characters in quotes.
SPLIT, OPEN, COMMA, CLOSE = "\ud810", "\ud811", "\ud812", "\ud813"
ACTIVE = str.maketrans("{,}", OPEN + COMMA + CLOSE)
LITERAL = str.maketrans(OPEN + COMMA + CLOSE + SPLIT, "{,} ")
BRACES = re.compile(f"{OPEN}([^{OPEN}{CLOSE}]*){CLOSE}")
VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*|[\d@*$?#!-])|\{((?:[^{}]|\{[^{}]*\})*)\})")
PARAMETER = re.compile(r"(\w+|[@*$])(?:\[([^]]*)\])?(.*)", re.S)
SINGLE = re.compile(r"'([^']*)'|\$'((?:[^'\\]|\\.)*)'", re.S)
BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*)`", re.S)
ARITHMETIC = re.compile(r"\$\(\([^()]*\)\)")
TILDE = re.compile(r"(\w+=)?~([\w+-]*)(?=/|$)")


class Expander:
    def __init__(self, text: str, scope: Scope, stdin: str, run: Runner) -> None:
        self.text, self.scope, self.stdin, self.run = text, scope, stdin, run
        self.outputs: dict[int, tuple[int, str]] = {}

    def words(self, nodes: list[Node]) -> list[str]:
        words = []
        for group in spans(nodes):
            for choice in _braces(self._scan_nodes(group)):
                words += [
                    self._tilde(word, group[0]) for word in choice.split(SPLIT) if word or SPLIT not in choice
                ]
        return words

    def value(self, node: Node) -> str:
        heredoc = node.type == "heredoc_body"
        return self._tilde(self._scan_nodes([node], heredoc, split=False).translate(LITERAL), node)

    def _tilde(self, word: str, node: Node) -> str:
        match = TILDE.match(word)
        if not match or self.text[node.start_byte] in "\"'\\$":
            return word
        special = {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(match[2])
        folder = (
            self._lookup(special)[0]
            if special
            else f"{os.path.dirname(self.scope.judgement.home)}/{match[2]}"
        )
        return (match[1] or "") + folder + word[match.end() :]

    def _scan_nodes(self, nodes: list[Node], heredoc: bool = False, split: bool = True) -> str:
        for node in substitutions(nodes):
            source = self.text[node.start_byte : node.end_byte]
            start = node.end_byte - len(source.lstrip())
            self.outputs[start] = node.end_byte, self._substitute(source.lstrip())
        # An unfinished heredoc takes in the newline that parsing adds.
        end = min(nodes[-1].end_byte, len(self.text))
        return bounded(self._scan(nodes[0].start_byte, end, heredoc, split))

    def _substitute(self, source: str) -> str:
        body = source[1:-1].replace("\\`", "`") if source.startswith("`") else source[2:-1]
        if source.startswith("$((") and source.endswith("))"):
            return NAME
        output = self.run(
            "cat " + body if body.lstrip().startswith("<") else body, self.scope.fork(), self.stdin
        )
        if source[0] not in "<>":
            return output.rstrip("\n")
        # Bash passes a process substitution as a path like this, starting at descriptor 63.
        pipe = f"/proc/self/fd/{len(self.scope.judgement.written) + 63}"
        self.scope.write(pipe, output)
        return pipe

    def _scan(self, at: int, end: int, heredoc: bool, split: bool) -> str:
        text, pieces, quoted = self.text, [], heredoc
        size = 0
        while at < end:
            self.scope.judgement.check_time()
            char, values = text[at], None
            if at in self.outputs:
                at, output = self.outputs[at]
                values = [output]
            elif char == "\\":
                following = text[at + 1 : at + 2]
                kept = quoted and following not in '$`"\\\n'
                pieces.append("\\" * kept + following.strip("\n"))
                at += 2
            elif char == '"' and not heredoc:
                quoted, at = not quoted, at + 1
            elif not quoted and (match := SINGLE.match(text, at, end)):
                pieces.append(match[1] or unescape(match[2] or ""))
                at = match.end()
            elif match := BACKTICKS.match(text, at, end) or ARITHMETIC.match(text, at, end):
                values, at = [self._substitute(match[0])], match.end()
            elif match := VARIABLE.match(text, at, end):
                values, at = self._parameter(match, split), match.end()
            else:
                pieces.append(char if quoted else char.translate(ACTIVE))
                at += 1
            if values is not None:
                joined = SPLIT.join(values)
                if (size := size + len(joined)) > MAX_CHARACTERS:
                    raise TooComplex
                pieces.append(re.sub(r"\s+", SPLIT, joined) if split and not quoted else joined)
        return "".join(pieces)

    def _lookup(self, name: str) -> list[str]:
        variables = self.scope.variables
        if name == "PWD":
            return [self.scope.cwd]
        if name.isdigit() and name != "0" and "@" in variables:
            return variables["@"][int(name) - 1 : int(name)] or [""]
        return variables.get("@" if name == "*" else name, [variable_mark(name)]) or [""]

    def _parameter(self, match: re.Match[str], split: bool) -> list[str]:
        parts = PARAMETER.fullmatch(match[1] or match[2])
        if not parts:
            return [derived()]
        name, index, operation = parts.groups()
        values = self._lookup(name)
        if name not in "@*" and index not in ("@", "*"):
            values = values[:1] if index in (None, "0") else [derived(*values)]
        if not operation or operation.startswith((":?", "?")):
            return values
        if default := re.match(r":?[-=]", operation):
            start = match.end() - 1 - len(operation) + default.end()
            fallback = self._scan(start, match.end() - 1, False, split)
            return values if values[0] else [fallback]
        trim = re.fullmatch(r"(%%?|##?)([\w./*?-]{1,40})", operation)
        if trim and not has(values[0], OPAQUE) and len(values[0]) < MAX_PATH:
            return [_trim(values[0], trim[1], trim[2])]
        return [derived(*values)]


def _trim(value: str, operator: str, pattern: str) -> str:
    sizes = range(len(value) + 1)
    for size in sizes if len(operator) == 1 else reversed(sizes):
        cut = len(value) - size
        removed, kept = (value[cut:], value[:cut]) if "%" in operator else (value[:size], value[size:])
        if fnmatchcase(removed, pattern):
            # What is left of `*.zip` names some files, not all of them.
            return kept.replace("*", NAME) if removed.strip("/") else kept
    return value


def _braces(word: str) -> list[str]:
    done, pending = [], [word]
    for _ in range(MAX_WORDS):
        word = pending.pop()
        if match := BRACES.search(word):
            choices = match[1].split(COMMA)
            if len(choices) == 1:
                choices = [NAME if re.fullmatch(r"\w+\.\.\w+", match[1]) else "{" + match[1] + "}"]
            if (len(choices) + len(pending)) * len(word) > 10 * MAX_CHARACTERS:
                break
            pending += [word[: match.start()] + choice + word[match.end() :] for choice in reversed(choices)]
        else:
            done.append(SPLIT.join(part.translate(LITERAL) for part in word.split(SPLIT)))
        if not pending:
            return done
    raise TooComplex
