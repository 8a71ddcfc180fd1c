"""Erasing, formatting or overwriting a disk."""

import re

from omwatch.guard.gate.marks import OPAQUE, has
from omwatch.guard.gate.options import split
from omwatch.guard.gate.path_zones import deleting, resolve
from omwatch.guard.gate.scope import MAX_PATH, Scope
from omwatch.guard.gate.verdict import (
    DELETE_OUTSIDE,
    DISK_WIPE,
    ORDINARY,
    SHRED_OUTSIDE,
    UNKNOWN_TARGET,
    Verdict,
    worst,
)

HARMLESS = re.compile(r"null|zero|full|u?random|std\w+|tty.*|cu\..*|pts|fd|shm|tcp|udp|console|kmsg|serial.*")
FORMATTERS = re.compile(r"mkfs(\..+)?|mke2fs|mkswap|mkdosfs|mkntfs|newfs(_.+)?|blkdiscard|pvcreate|nwipe")
# These only report unless their arguments match.
DESTRUCTIVE = {
    "wipefs": r"-\w*[ao]\w*|--all|--offset.*",
    "sgdisk": r"-[Zzod]|--zap(-all)?|--clear|--delete.*",
    "parted": r"mklabel|mktable|mkpart|rm",
    "diskutil": r"(?i)erase\w+|zeroDisk|randomDisk|secureErase|reformat|partitionDisk|delete(Container|Volume)",
    "cryptsetup": r"luksFormat|erase|luksErase",
    "hdparm": r"--security-erase.*|--trim-sector-ranges.*",
    "nvme": r"format|sanitize",
    "badblocks": r"-\w*w\w*",
    "mdadm": r"--zero-superblock|--create",
    "zpool": r"destroy|labelclear",
    "zfs": r"destroy",
    "asr": r"--?erase",
    **dict.fromkeys(("lvremove", "vgremove", "pvremove"), r"[^-].*"),
}


def check(name: str, argv: list[str], scope: Scope, stdin: str) -> Verdict:
    words = argv[1:]
    arguments = split(words)
    if name in DESTRUCTIVE and any(re.fullmatch(DESTRUCTIVE[name], word[:80]) for word in words):
        image = any(word.endswith(".img") and not word.startswith("/dev/") for word in words)
        rehearsal = name == "wipefs" and arguments.has("-n --no-act")
        return ORDINARY if image or rehearsal else DISK_WIPE
    if name == "dd":
        return _destroying([word[3:] for word in words if word.startswith("of=")], scope)
    if FORMATTERS.fullmatch(name):
        return _destroying(arguments.operands, scope)
    if name in ("fdisk", "sfdisk", "gdisk", "cfdisk") and not arguments.has("-l --list -d --dump -J"):
        return _destroying(arguments.operands, scope)
    if name in ("shred", "wipe"):
        files = split(words, "-n -s --iterations --size").operands
        places = [deleting(file, scope, follow=True) for file in files]
        return worst(
            _destroying(files, scope),
            *(SHRED_OUTSIDE if verdict == DELETE_OUTSIDE else verdict for verdict in places),
        )
    written = {"tee": arguments.operands, "cp": arguments.operands[-1:], "ddrescue": arguments.operands[1:2]}
    return worst(*(overwrite(target, scope) for target in written.get(name, [])))


def overwrite(word: str, scope: Scope) -> Verdict:
    path = scope.path(word)
    if not path.startswith("/") or len(path) > MAX_PATH:
        return ORDINARY
    # /dev/stdout and the like resolve to whatever this process happens to have open.
    if word.startswith("/dev/") and ".." not in word and HARMLESS.fullmatch(word.split("/")[2]):
        return ORDINARY
    parts = resolve(word, scope)
    return (
        DISK_WIPE if len(parts) > 1 and parts[0] == "dev" and not HARMLESS.fullmatch(parts[1]) else ORDINARY
    )


def _destroying(words: list[str], scope: Scope) -> Verdict:
    return worst(*(UNKNOWN_TARGET if has(word[:1], OPAQUE) else overwrite(word, scope) for word in words))
