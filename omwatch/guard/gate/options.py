"""Splits arguments into options and operands, the way getopt does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Arguments:
    options: list[tuple[str, str]]
    operands: list[str]

    def values(self, names: str) -> list[str]:
        return [value for name, value in self.options if name in names.split()]

    def has(self, names: str) -> bool:
        return bool(self.values(names))


def split(words: list[str], valued: str = "", *, stop: bool = False) -> Arguments:
    """`valued` names the options that take a value. With `stop`, options end at the first operand."""
    takes_value = valued.split()
    options: list[tuple[str, str]] = []
    operands: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            operands += rest
        elif word == "-" or not word.startswith("-"):
            operands += [word, *rest] if stop else [word]
        elif word.startswith("--") or word in takes_value:
            name, equals, value = word.partition("=")
            options.append((name, next(rest, "") if name in takes_value and not equals else value))
        else:
            for end, letter in enumerate(word[1:], 2):
                if f"-{letter}" in takes_value:
                    options.append((f"-{letter}", word[end:] or next(rest, "")))
                    break
                options.append((f"-{letter}", ""))
    return Arguments(options, operands)


def program(word: str) -> str:
    name = word.rpartition("/")[2].lower()  # macOS runs `RM`
    return name[1:] if name in ("grm", "gfind", "gchmod", "gdd", "gshred", "gxargs", "gtimeout") else name
