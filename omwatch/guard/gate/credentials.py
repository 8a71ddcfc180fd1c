"""Which files and variables hold credentials, and which commands would send them away."""

import os
import re

from omwatch.guard.gate.marks import NAMES, SECRET, TOKEN, UNKNOWN
from omwatch.guard.gate.options import split
from omwatch.guard.gate.scope import MAX_PATH, Scope
from omwatch.guard.gate.verdict import CREDENTIALS_SENT, ORDINARY, TOKEN_SENT, Verdict

SECRET_FILE = re.compile(
    r"""(^|/)(
        \.env(rc|[.*][^/]*)? | [^/]+\.(env|pem|key|p12|pfx|jks|keystore|kdbx|ppk|tfstate|keychain(-db)?)
      | id_(rsa|dsa|ecdsa|ed25519|\*)[^/]* | ssh_host_\w+_key
      | \.(netrc|npmrc|pypirc|pgpass|git-credentials|vault-token|my\.cnf)
      | \.?(credentials|secrets?)(\.(json|ya?ml|toml))? | service[-_]?account[^/]*\.json | kubeconfig
      | \.(ssh|aws|gnupg|kube|azure|password-store)(/.*)? | \.docker(/config\.json)? | \.config/(gcloud|gh)(/.*)?
      | Library/Keychains(/.*)? | \.pi/agent/auth\.json | etc/g?shadow | proc/[^/]+/environ
    )$""",
    re.X | re.I,
)
PUBLIC_FILE = re.compile(
    r"(\.(pub|example|sample|template|dist)|known_hosts|authorized_keys|\.ssh/config"
    r"|\b(ca|cert|chain|fullchain|cacert|public|pubkey|ca-bundle)\.(pem|key))$"
)
MASTER_VARIABLE = re.compile(r"AWS_SECRET|AWS_SESSION_TOKEN|PRIVATE_KEY")
TOKEN_VARIABLE = re.compile(r"(TOKEN|SECRET|PASSWORD|PASSWD|(API|SECRET|ACCESS)_?KEY)$")
AUTH_HEADER = re.compile(r"(?i)[\w-]*(authorization|token|key|auth|cookie|secret)[\w-]*:")
AUTH_QUERY = re.compile(f"(?i)[?&](key|api_?key|access_token)={TOKEN}")
LOOPBACK = re.compile(r"(\w+://)?(localhost|127\.0\.0\.1|\[::1\])([:/]|$)")

AUTH_OPTIONS = "-u --user --password --oauth2-bearer -b --cookie -E --cert --key --cacert -a --auth"
CURL_BODY = "-d --data --data-binary --data-ascii --data-urlencode --json -F --form -H --header"
CURL = f"""{CURL_BODY} -u --user --oauth2-bearer -b --cookie -E --cert --key --cacert --data-raw -T
    --upload-file -o --output --output-dir -X --request -A -e -w -m -x -K -c -D --retry --max-time"""
WGET = "-O --output-document -o -P --directory-prefix --post-file --body-file --post-data --header --password"
UPLOADS = "-T --upload-file --post-file --body-file"
COPY_OPTIONS = {
    "scp": "-i -o -F -P -J -l -c -S",
    "rsync": "-e --rsh --exclude --include --exclude-from --filter -f --password-file --files-from",
    **dict.fromkeys("rclone gsutil aws gcloud".split(), "--exclude --include --profile --region --config"),
}
STREAMS = set("nc ncat netcat socat telnet ssh sftp ftp sendmail websocat dig nslookup host ping".split())


def variable_mark(name: str) -> str:
    return SECRET if MASTER_VARIABLE.search(name) else TOKEN if TOKEN_VARIABLE.search(name) else UNKNOWN


def content(word: str, scope: Scope) -> str:
    """What the file is known to hold, judged by its name and by what this command wrote to it."""
    path = os.path.normpath(re.sub(f"[{NAMES}]", "", scope.path(word)[-MAX_PATH:]))
    if path == scope.judgement.home or (SECRET_FILE.search(path) and not PUBLIC_FILE.search(path)):
        return SECRET
    return scope.written(word)


def is_remote(word: str) -> bool:
    return bool(re.match(r"[^/]+:", word))


def redirected(target: str, printed: str) -> Verdict:
    return _sending(printed) if target.startswith(("/dev/tcp/", "/dev/udp/")) else ORDINARY


def check(name: str, argv: list[str], scope: Scope, stdin: str) -> Verdict:
    words = argv[1:]
    if name in ("curl", "wget", "http", "https", "xh"):
        return _request(name, words, scope, stdin)
    files: list[str] = []
    if name in COPY_OPTIONS:
        *files, destination = split(words, COPY_OPTIONS[name]).operands or [""]
        files = [file for file in files if is_remote(destination) and not is_remote(file)]
        return _sending("".join(stdin if file == "-" else content(file, scope) for file in files))
    if name == "socat":
        files = [re.sub(r"(?i)^(file|open):|,.*", "", word) for word in words]
    elif name in ("mail", "mailx", "mutt") or (
        name == "gh" and words[:2] in (["gist", "create"], ["release", "upload"])
    ):
        files = words
    elif name not in STREAMS and (name, *words[:1]) != ("openssl", "s_client"):
        return ORDINARY
    sent = stdin + "".join(words) + "".join(content(file, scope) for file in files)
    return _sending(sent.replace(TOKEN, "") if name == "ssh" else sent)


def _request(name: str, words: list[str], scope: Scope, stdin: str) -> Verdict:
    arguments = split(words, {"curl": CURL, "wget": WGET}.get(name, "-a --auth --cert --cert-key -o"))
    httpie = name not in ("curl", "wget")
    sent, files = stdin * httpie, arguments.values(UPLOADS)
    for option, value in arguments.options + [("", operand) for operand in arguments.operands]:
        if option in AUTH_OPTIONS.split() or (
            option in ("-H", "--header", "") and AUTH_HEADER.match(value[:80])
        ):
            continue
        sent += AUTH_QUERY.sub("", value)
        if (option in CURL_BODY.split() or httpie) and (file := re.match(r"[\w.\[\]-]*=?[@<]([^;]+)", value)):
            files.append(file[1])
    sent += "".join(stdin if file in ("-", ".", "/dev/stdin") else content(file, scope) for file in files)
    return _sending(sent.replace(TOKEN, "") if any(map(LOOPBACK.match, arguments.operands)) else sent)


def _sending(data: str) -> Verdict:
    return CREDENTIALS_SENT if SECRET in data else TOKEN_SENT if TOKEN in data else ORDINARY
