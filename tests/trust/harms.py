"""The ways in which a file is lost, and the files that omwatch keeps."""

import os


def corrupt(file, chance):
    """Overwrite a tenth of it, in the middle."""
    data = bytearray(file.read_bytes())
    start, length = len(data) // 2, len(data) // 10 + 1
    data[start : start + length] = chance.randbytes(length)
    file.write_bytes(data)


HARMS = {
    "deleted": lambda file, _: file.unlink(),
    "emptied": lambda file, _: os.truncate(file, 0),
    "truncated": lambda file, _: os.truncate(file, file.stat().st_size // 2),
    "corrupted": corrupt,
}


def files_of(home):
    """Every file in omwatch's folders, whatever its name. The notes' `.git` is git's to keep."""
    folders = (home.state, home.root / ".config/omwatch", home.root / ".local/share/omwatch")
    return sorted(
        file
        for folder in folders
        for file in folder.rglob("*")
        if file.is_file() and ".git" not in file.parts
    )
