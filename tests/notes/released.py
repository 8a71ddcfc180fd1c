"""How version 0.1.0 wrote a notes file. Never change this: files like these are on users' disks."""

import hashlib
import json
import re


def page(subject):
    aliases = ", ".join(map(_scalar, subject.aliases))
    return (
        f"---\ntype: {subject.type}\nname: {_scalar(subject.name)}\naliases: [{aliases}]\n---\n\n## Facts\n\n"
    )


def line(note):
    fields = [f"id:{note.id}", f"trust:{note.trust}", *_fields(note), note.pointer and f"from:{note.pointer}"]
    since = f"(since {note.since}) " if note.since else ""
    return f"- {since}{note.text} [{' '.join(filter(None, fields))}]\n"


def change_line(change):
    verb = "forget" if change.forgotten else "close" if change.until else "set"
    return f"- [{' '.join(filter(None, [f'{verb}:{change.id}', *_fields(change)]))}]\n"


def derived_id(text):
    return hashlib.sha256(f"note {text}".encode()).hexdigest()[:12]


def _fields(item):
    tags = (f"tag:{tag}" for tag in item.tags)
    return [*tags, item.privacy and f"privacy:{item.privacy}", item.until and f"until:{item.until}"]


def _scalar(value):
    return value if re.fullmatch(r"[^\W\d]([\w .-]*\w)?", value) else json.dumps(value, ensure_ascii=False)
