"""Measures masking both ways: python -m tests.secrets.measure FOLDER

FOLDER holds Claude Code or Codex transcripts. Pi's grep needs `rg` on the PATH.
"""

import base64
import contextlib
import json
import os
import random
import string
import subprocess
import sys
import tempfile
import textwrap
import time
import uuid
from collections import Counter
from pathlib import Path

from omwatch import secrets
from omwatch.secrets.redact import scrub
from tests.secrets.forms import encodings, shows
from tests.support.pi import find_node

HERE = Path(__file__).parent
VALUES_PER_FORM = 3
chance = random.Random(0)


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(chance.choices(alphabet, k=length))


def made_up(kind):
    """A secret of the kind that a form asks for."""
    if kind == "KEY":
        return "\n".join(
            textwrap.wrap(base64.b64encode(chance.randbytes(chance.randint(120, 900))).decode(), 64)
        )
    if kind == "PASSWORD":
        word = chance.choice(["Maple", "harbor", "Quartz", "velvet", "Juniper"])
        return chance.choice(
            [noise(12), noise(20), f"{word}{noise(4, string.digits)}!", f"{noise(6)}#{noise(7)}"]
        )
    prefixed = chance.choice(["gh" + "p_", "sk-" + "proj-", "gl" + "pat-", "sk" + "_live_"]) + noise(36)
    encoded = base64.b64encode(chance.randbytes(30)).decode()
    hexadecimal, identifier = chance.randbytes(16).hex(), str(uuid.UUID(bytes=chance.randbytes(16)))
    return chance.choice([noise(24), noise(40), hexadecimal, identifier, encoded, prefixed])


def planted(form):
    """The form with a secret in it, and the secret. A key's lines each get what precedes the first."""
    before, kind, after = form.split("§")
    secret = made_up(kind)
    return before + secret.replace("\n", "\n" + before.rpartition("\n")[2]) + after, secret


def texts_in(value):
    """What was said, each tool call's arguments, and each tool's output."""
    match value:
        case {"type": "tool_use", "input": arguments}:
            yield json.dumps(arguments, ensure_ascii=False, separators=(",", ":"))
        case dict():
            for key in ("message", "payload", "content", "text", "arguments", "input", "output"):
                yield from texts_in(value.get(key))
        case list():
            for each in value:
                yield from texts_in(each)
        case str():
            yield value


def real_texts(folder):
    texts = {}
    for file in sorted(folder.rglob("*.jsonl")):
        for line in file.read_bytes().splitlines():
            with contextlib.suppress(ValueError):  # transcripts have torn lines
                texts |= dict.fromkeys(texts_in(json.loads(line)))
    return list(texts)


def shown_by_tools(contents):
    """For each content, what Pi's tools and Lean Context print of a file that holds it."""
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        (project / ".git").mkdir(parents=True)
        names = [f"file{number}.txt" for number in range(len(contents))]
        for name, content in zip(names, contents, strict=True):
            (project / name).write_text(f"first line\n{content}\nlast line\n")
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        env = {"HOME": scratch, "PATH": path, "PI_OFFLINE": "1", "DO_NOT_TRACK": "1"}
        env |= {"LEAN_CTX_NO_UPDATE_CHECK": "1", "__LEAN_CTX_NO_DAEMON": "1"}

        def run(*command):
            return subprocess.check_output(command, cwd=project, env=env, text=True)

        shown = json.loads(run(find_node(), HERE / "pi_tools.mjs"))
        (project / "all.txt").write_text("\nnext file\n".join(contents))
        read = run("lean-ctx", "read", "all.txt", "-m", "lines:1-100000")
        for name, part in zip(names, read.split("next file\n"), strict=True):
            shown[name]["Lean Context's read"] = part
        return [shown[name] for name in names]


def measure_leaks(forms, texts):
    cases = [(form, *planted(form)) for form in forms for _ in range(VALUES_PER_FORM)]
    hosts = [text.split("\n") for text in texts if 5 < text.count("\n") < 100]
    tried, leaked, leaky_forms = Counter(), Counter(), Counter()
    for (form, content, secret), shown in zip(
        cases, shown_by_tools([case[1] for case in cases]), strict=True
    ):
        host = chance.choice(hosts)
        at = chance.randrange(len(host))
        in_session = encodings("\n".join([*host[:at], content, *host[at:]]))
        shown |= dict(
            zip(["in a session's text", "that as JSON", "that as JSON twice"], in_session, strict=True)
        )
        for way, text in shown.items():
            if shows(text, secret):
                tried[way] += 1
                if shows(scrub(text), secret):
                    leaked[way] += 1
                    leaky_forms[form] += 1
    for way, count in tried.items():
        print(f"{way}: {count - leaked[way]} of {count} masked")
    for form, count in leaky_forms.items():
        print(f"leaked {count} times: {form!r}")
    print(f"{tried.total() - leaked.total()} of {tried.total()} masked")
    print(f"{len(forms) - len(leaky_forms)} of {len(forms)} forms never leaked")


def list_masked(texts):
    started = time.process_time()
    found = [(text, secret) for text in texts for secret in secrets.find(text)]
    seconds = time.process_time() - started
    places = {text[start:end]: text[max(0, start - 50) : start] for text, (_, start, end) in found}
    for value, before in places.items():
        print(f"{before!r} {value[:60]!r}")
    print(f"{len(places)} distinct values in {len(found)} places")
    print(f"{len(texts)} texts, {sum(map(len, texts))} characters, {seconds:.2f} s of CPU")


if __name__ == "__main__":
    texts = real_texts(Path(sys.argv[1]))
    list_masked(texts)
    measure_leaks((HERE / "unseen_forms.txt").read_text().rstrip("\n").split("\n\n"), texts)
