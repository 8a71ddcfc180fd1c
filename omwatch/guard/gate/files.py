"""Losses that need no recursive deletion: files removed by a wildcard, moved away, emptied or locked."""

import os
from pathlib import PurePosixPath

from omwatch.guard.gate.credentials import PUBLIC_FILE, SECRET_FILE
from omwatch.guard.gate.marks import NAMES, OPAQUE, has
from omwatch.guard.gate.options import split
from omwatch.guard.gate.path_zones import ALL, Parts, below, deleting, is_history, resolve
from omwatch.guard.gate.scope import MAX_PATH, Scope
from omwatch.guard.gate.verdict import (
    DELETE_HISTORY,
    DELETE_MANY,
    HOME_FILES,
    ORDINARY,
    UNKNOWN_TARGET,
    Decision,
    Verdict,
    worst,
)

SETTINGS = set(
    """.profile .bashrc .bash_profile .bash_login .bash_history .zshrc .zshenv .zprofile .zsh_history
    .gitconfig .vimrc .tmux.conf""".split()
)


def check(name: str, argv: list[str], scope: Scope, stdin: str) -> Verdict:
    words = argv[1:]
    if name == "gio" and words[:1] in (["trash"], ["remove"]):
        name, words = "trash", words[1:]
    if name in ("rm", "unlink", "srm", "truncate"):
        files = split(words, "-s --size -r --reference" if name == "truncate" else "").operands
        return worst(*(_removing(file, scope) for file in files))
    if name in ("trash", "trash-put"):
        return worst(
            *(worst(_removing(operand, scope), _moving(operand, scope)) for operand in split(words).operands)
        )
    if name in ("mv", "cp") or (name == "ln" and split(words).has("-f --force")):
        arguments = split(words, "-t --target-directory -S --suffix")
        count = len(arguments.operands) - (not arguments.has("-t --target-directory"))
        moved = [_moving(operand, scope) for operand in arguments.operands[:count] if name == "mv"]
        # Copying into a folder, such as ~/.ssh, does not replace it.
        onto = [operand for operand in arguments.operands[count:] if not _is_folder(operand, scope)]
        return worst(*moved, *(replacing(target, scope) for target in onto))
    if name == "tee" and not split(words).has("-a --append"):
        return worst(*(replacing(operand, scope) for operand in split(words).operands))
    if name == "dd":
        return worst(*(replacing(word[3:], scope) for word in words if word.startswith("of=")))
    if name in ("chmod", "chown", "chgrp") and split(words).has("-R --recursive"):
        whole = any(_is_whole_home(_place(operand, scope), scope) for operand in split(words).operands)
        return HOME_FILES if whole else ORDINARY
    return ORDINARY


def replacing(word: str, scope: Scope) -> Verdict:
    """The verdict on losing what this one file holds."""
    if (place := _place(word, scope)) is None:
        return ORDINARY
    if (inside := below(place, scope.judgement.project)) and is_history(inside):
        return DELETE_HISTORY
    if (own := below(tuple(map(str.lower, place)), scope.judgement.home.lower())) and own[0].startswith("."):
        path = "/".join(own)
        secret = SECRET_FILE.search(path) and not PUBLIC_FILE.search(path)
        # A project's own .env or test key is the agent's to change, wherever the project lies.
        if path in SETTINGS or (secret and (inside is None or scope.judgement.project_holds_home)):
            return HOME_FILES
    return ORDINARY


def _removing(word: str, scope: Scope) -> Verdict:
    if not has(word, "*?["):
        return replacing(word, scope)
    verdict = deleting(word, scope)
    if verdict == UNKNOWN_TARGET and not ALL.fullmatch(os.path.basename(word)):
        return ORDINARY
    return DELETE_MANY if verdict.decision is Decision.BLOCK else verdict


def _moving(word: str, scope: Scope) -> Verdict:
    place = _place(word, scope)
    own = place and below(place, scope.judgement.home)
    if _is_whole_home(place, scope) or (own and len(own) == 1 and _is_folder(word, scope)):
        return HOME_FILES
    return replacing(word, scope)


def _place(word: str, scope: Scope) -> Parts | None:
    path = scope.path(word)
    if not word or has(word[0] + path[0], OPAQUE) or len(path) > MAX_PATH:
        return None
    return resolve(word, scope, follow=False)


def _is_folder(word: str, scope: Scope) -> bool:
    return word.endswith("/") or (
        not has(scope.path(word), OPAQUE + NAMES) and os.path.isdir(scope.path(word))
    )


def _is_whole_home(place: Parts | None, scope: Scope) -> bool:
    """The home, all that is in it, or a folder above it."""
    if place is None:
        return False
    while place and ALL.fullmatch(place[-1]):
        place = place[:-1]
    return PurePosixPath(scope.judgement.home).is_relative_to("/" + "/".join(place))
