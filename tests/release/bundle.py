"""A home's store and session files in one compressed file."""

import io
import os
import tarfile
from dataclasses import replace

from omwatch.restoring import manifest
from tests.release.conversations import SESSION_FOLDERS
from tests.release.home import NEUTRAL_ROOT

BACKUP = "backup"
_FOLDERS = (".config/omwatch", ".local/share/omwatch", ".pi/agent/observational-memory", *SESSION_FOLDERS)


def pack(home, bundle, folders=_FOLDERS):
    paths = [path for name in folders for path in (home.root / name, *(home.root / name).rglob("*"))]
    with tarfile.open(bundle, "w:xz") as tar:
        for path in sorted(path for path in paths if path.exists() and path.suffix != ".lock"):
            member, found = tarfile.TarInfo(str(path.relative_to(home.root))), path.stat()
            member.mode, member.mtime = found.st_mode & 0o777, int(found.st_mtime)
            member.type = tarfile.DIRTYPE if path.is_dir() else tarfile.REGTYPE
            data = b"" if path.is_dir() else _moved(path.read_bytes(), home.root, NEUTRAL_ROOT)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))


def unpack_store(bundle, home):
    _unpack(bundle, home, sessions=False)


def unpack_backup(bundle, home):
    """Returns its folder. Swapping the home's path changes the files, so any checksums are made again."""
    _unpack(bundle, home, sessions=False)
    folder = home.root / BACKUP
    if (made := manifest.read(folder)).files:
        manifest.write(
            folder, replace(made, files={name: manifest.checksum(folder / name) for name in made.files})
        )
    return folder


def unpack_sessions(bundle, home):
    _unpack(bundle, home, sessions=True)


def _unpack(bundle, home, sessions):
    with tarfile.open(bundle) as tar:
        for member in (each for each in tar if each.name.startswith(SESSION_FOLDERS) == sessions):
            path = home.root / member.name
            if member.isdir():
                path.mkdir(member.mode, parents=True, exist_ok=True)
                continue
            path.write_bytes(_moved(tar.extractfile(member).read(), NEUTRAL_ROOT, home.root))
            path.chmod(member.mode)
            os.utime(path, (member.mtime, member.mtime))


def _moved(data, old, new):
    old, new = os.fsencode(old), os.fsencode(new)
    assert len(old) == len(new)
    return data.replace(old, new)
