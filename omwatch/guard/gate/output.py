"""What a command would print or save, as far as that matters to the commands after it."""

import os
import re

from omwatch.guard.gate.credentials import CURL, WGET, content, variable_mark
from omwatch.guard.gate.marks import (
    DECODED,
    DOWNLOADED,
    FOUND,
    FRESH,
    NAME,
    OPAQUE,
    SECRET,
    UNKNOWN,
    derived,
    has,
)
from omwatch.guard.gate.options import split
from omwatch.guard.gate.scope import Scope, bounded

FETCHERS = set("curl wget fetch http https xh aria2c lynx nc ncat netcat socat".split())
SUMMARIES = set("wc stat du test [ file sha256sum sha1sum shasum md5sum md5 ssh-keygen ssh".split())
NAMERS = set("date basename whoami uname hostname uuidgen seq id".split())
LINE_FILTERS = set("sort uniq head tail tac grep egrep".split())
SEARCHERS = set("grep egrep rg sed awk jq".split())
# Options that name a file without putting its content in the output.
UNREAD = "--exclude --env-file --kubeconfig --key-file -inkey"
SECRET_PRINTERS = re.compile(
    r"gh auth token|gcloud auth .*print-\w+-token|aws configure (get|export-credentials)|az account get-access-token"
    r"|security (-\w+ )*(find-\w+-password|dump-keychain|export)"
    r"|gpg .*--export-secret|kubectl (get secrets?|config view)|vault (read|kv get)|op read"
)
ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", "'": "'"}


def unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        if match[3]:
            return ESCAPES.get(match[3], match[0])
        return chr(int(match[1], 16) if match[1] else int(match[2], 8)).replace("\0", "\n")

    return re.sub(r"\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|(.))", character, text)


def predict(name: str, words: list[str], scope: Scope, stdin: str) -> str:
    operands = split(words, UNREAD).operands
    if SECRET_PRINTERS.match(" ".join([name, *words])):
        return SECRET
    if name in FETCHERS:
        return _download(name, words, scope)
    if name in ("echo", "printf"):
        return _printed(name, words)
    if name in ("env", "printenv", "set"):
        return (
            "".join(map(variable_mark, operands))
            if name == "printenv" and operands
            else SECRET * (not operands)
        )
    if (path := _path(name, words, scope)) is not None:
        return path + "\n"
    if name in SUMMARIES:
        return UNKNOWN
    if name in ("cd", "pushd", "popd", "true", ":", "read", "mkdir"):
        return ""
    files = operands[1:] if name in SEARCHERS else operands
    read = "".join(content(word.removeprefix("if="), scope) for word in files)
    _save(name, words, scope, stdin + read)
    if name == "tee" or (name == "cat" and operands in ([], ["-"])):
        return stdin
    if name == "cat":
        return read or UNKNOWN
    if name in LINE_FILTERS and stdin and not read and not split(words).has("-o -r -l"):
        return stdin.replace("*", NAME) if "grep" in name and not split(words).has("-v") else stdin
    if name in ("base64", "xxd", "openssl") and split(words).has("-d -D -r --decode"):
        return derived(stdin, read, DECODED)
    return derived(stdin, read, *words)


def _printed(name: str, words: list[str]) -> str:
    if name == "echo":
        flags = words[0] if words and re.fullmatch(r"-[neE]+", words[0]) else ""
        text = " ".join(words[bool(flags) :]) + "\n"
        return unescape(text) if "e" in flags else text
    template, *values = words or [""]
    pieces = re.split(r"%[-\d.]*[sbdq]", unescape(template))
    slots, text = len(pieces) - 1, ""
    for start in range(0, max(len(values), 1), slots) if slots else [0]:
        row = values[start : start + slots] + [""] * len(pieces)
        text = bounded(text + "".join(piece + value for piece, value in zip(pieces, row, strict=False)))
    return text


def _path(name: str, words: list[str], scope: Scope) -> str | None:
    operands = split(words).operands
    if name == "pwd":
        return scope.cwd
    if name in NAMERS and derived(*words) == UNKNOWN:
        return NAME
    if name == "mktemp":
        arguments = split(words, "-p")
        folders = arguments.values("-p --tmpdir") + [
            os.path.dirname(operand) for operand in arguments.operands
        ]
        return f"{next(filter(None, folders), '/tmp')}/{FRESH}{len(scope.judgement.written)}"
    if name == "ls":
        return "\n".join(
            operand if "*" in operand or split(words).has("-d") else "*" for operand in operands or ["*"]
        )
    if name == "git" and words == ["rev-parse", "--show-toplevel"]:
        return (
            scope.judgement.project if f"{scope.cwd}/".startswith(f"{scope.judgement.project}/") else UNKNOWN
        )
    if name == "git" and words[:1] == ["ls-files"]:
        return FOUND if len(words) > 1 else "*"
    if name in ("which", "command", "type") and operands:
        return f"/usr/bin/{operands[0]}"
    if name in ("dirname", "realpath", "readlink") and operands and not has(operands[0], OPAQUE):
        return (
            (os.path.dirname(operands[0].rstrip("/")) or ".")
            if name == "dirname"
            else scope.path(operands[0])
        )
    return None


def _download(name: str, words: list[str], scope: Scope) -> str:
    arguments = split(words, CURL if name == "curl" else WGET)
    named = arguments.values("-O --output-document" if name == "wget" else "-o --output")
    if arguments.has("-O --remote-name") if name == "curl" else not named:
        named += [url.partition("?")[0].rpartition("/")[2] for url in arguments.operands]
    folder = next(iter(arguments.values("-P --directory-prefix --output-dir")), "")
    for file in named:
        if file not in ("", "-"):
            scope.write(os.path.join(folder, file), DOWNLOADED)
    return DOWNLOADED


def _save(name: str, words: list[str], scope: Scope, data: str) -> None:
    operands = split(words).operands
    targets = []
    if name == "ln" and len(operands) == 2 and split(words).has("-s --symbolic"):
        link = os.path.normpath(scope.path(operands[1]))
        scope.judgement.links[link] = os.path.join(os.path.dirname(link), operands[0])
    if name == "tee":
        targets = operands
    elif name in ("cp", "mv", "install", "ln") and len(operands) > 1:
        data = "".join(content(operand, scope) for operand in operands[:-1])
        targets = [operands[-1], f"{operands[-1]}/{os.path.basename(operands[-2])}"]
    elif name in ("tar", "zip", "gpg", "openssl") and SECRET in data:
        data = SECRET
        targets = split(words, "-f --file -o --output -out").values("-f --file -o --output -out")
        targets = targets or (operands[1:2] if name == "tar" else operands[:1])
    for target in targets:
        scope.write(target, data)
