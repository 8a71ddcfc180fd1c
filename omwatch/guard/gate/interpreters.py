"""Finds the code that a shell or interpreter would run, and refuses code that came from the network."""

import re
from dataclasses import dataclass, field

from omwatch.guard.gate.marks import DECODED, DOWNLOADED
from omwatch.guard.gate.options import split
from omwatch.guard.gate.scope import Scope
from omwatch.guard.gate.verdict import DOWNLOAD_RUN, ORDINARY, UNKNOWN_CODE, Verdict

SHELLS = set("sh bash zsh dash ksh ash mksh fish csh tcsh source .".split())
# Name: the options whose value is the program, and the others that take a value.
LANGUAGES = {
    "python": ("-c -m", "-W -X"),
    "pypy": ("-c -m", "-W -X"),
    "node": ("-e -p --eval --print", "-r --require"),
    "perl": ("-e -E", "-I -M"),
    "ruby": ("-e", "-I -r"),
    "php": ("-r", "-d"),
    "pwsh": ("-c -Command", ""),
    **dict.fromkeys("lua Rscript osascript deno bun tsx julia".split(), ("-e", "")),
}
STDIN = ("-", "/dev/stdin", "/dev/fd/0")
EVALUATES = re.compile(r"(?<![\w.])(exec|eval)\b")
FETCHES = re.compile(r"urlopen|requests\.get|fetch\(|URI\.open")


@dataclass(frozen=True)
class Code:
    text: str
    shell: bool
    arguments: list[str] = field(default_factory=list)


def check(name: str, argv: list[str], scope: Scope, stdin: str) -> Verdict:
    found = code(name, argv, scope, stdin)
    # Shell text is followed, so a download in it is caught only where it lands in command position.
    text = argv[0] + (found.text if found and not found.shell else "")
    if DOWNLOADED in text:
        return DOWNLOAD_RUN
    if found and not found.shell and EVALUATES.search(text) and (DOWNLOADED in stdin or FETCHES.search(text)):
        return DOWNLOAD_RUN
    if name in ("nc", "ncat", "netcat") and split(argv[1:]).has("-e --exec --sh-exec"):
        return DOWNLOAD_RUN
    return UNKNOWN_CODE if DECODED in text else ORDINARY


def code(name: str, argv: list[str], scope: Scope, stdin: str) -> Code | None:
    words = argv[1:]
    if name == "eval":
        return _shell(" ".join(words), [])
    if name == "trap":
        return Code(words[0], True) if len(words) > 1 and words[0] != "-" else None
    if name in SHELLS or argv[0] == ".":
        words = [re.sub(r"^\+(?=\w)", "-", word) for word in words]
        arguments = split(words, "-o -O --rcfile --init-file", stop=True)
        operands = arguments.operands
        if arguments.has("-n --version"):
            return None
        if arguments.has("-c"):
            return _shell(operands[0], operands[2:]) if operands else None
        return _shell(_script([] if arguments.has("-s") else operands, scope, stdin), operands[1:])
    if language := LANGUAGES.get(re.sub(r"[\d.]+$|js$", "", name[:40])):
        arguments = split(words, " ".join(language), stop=True)
        if arguments.has("--version -V"):
            return None
        operands = arguments.operands
        # After `php --`, the rest are the arguments of the script on stdin.
        if name.startswith("php") and words[:1] == ["--"]:
            operands = []
        if name in ("deno", "bun") and operands[:1] == ["run"]:
            operands = split(operands[1:]).operands
        return Code("\n".join(arguments.values(language[0])) or _script(operands, scope, stdin), False)
    if ("/" in argv[0] and (text := scope.written(argv[0]))) or (text := _installed(name, scope)):
        return _shell(text, words) if not re.match(r"#!(?!.*sh\b)", text) else Code(text, False)
    return None


def _shell(text: str, arguments: list[str]) -> Code:
    # Wholly foreign text is judged here, so that a user's rule for this command covers it.
    foreign = text.strip() and not text.strip().strip(DOWNLOADED + DECODED)
    return Code(text, not foreign, arguments)


def _script(operands: list[str], scope: Scope, stdin: str) -> str:
    if operands and re.match(r"https?://", operands[0]):
        return DOWNLOADED
    return stdin if not operands or operands[0] in STDIN else scope.written(operands[0])


def _installed(name: str, scope: Scope) -> str:
    folders = (
        "/usr/local/bin",
        "/usr/bin",
        f"{scope.judgement.home}/.local/bin",
        f"{scope.judgement.home}/bin",
    )
    return "".join(scope.written(f"{folder}/{name}") for folder in folders)
