"""Tokens that announce themselves with a prefix."""

import re
from functools import cache

from omwatch.secrets.patterns import SAMPLE, Secret, compiled, matches

_PROVIDERS = (
    # kind, prefix, body
    ("anthropic", r"sk-ant-", r"[\w-]{20}"),
    ("openai", r"sk-(?:proj|svcacct|admin|None)-", r"[\w-]{20}"),
    ("openrouter", r"sk-or-v1-", r"\w{32}"),
    ("openai", r"sk-", r"(?:[a-z]{2,8}-)?[A-Za-z0-9]{20}"),
    ("aws", r"A[KS]IA", r"[A-Z0-9]{16}\b"),
    ("github", r"gh[oprsu]_", r"[A-Za-z0-9]{20}"),
    ("github", r"github_pat_", r"[A-Za-z0-9]{20}"),
    ("gitlab", r"gl(?:pat|dt|rt|ptt|cbt|oas|agent)-", r"[\w-]{20}(?:[\w-]*+\.\w\w\.\w{9})?"),
    ("slack", r"(?:xox[abceprs]|xapp)-", r"\d[\w-]{14}"),
    ("stripe", r"[rs]k_(?:live|test)_|whsec_", r"[A-Za-z0-9]{16}"),
    ("google", r"AIza", r"[\w-]{30}"),
    ("google", r"GOCSPX-|ya29\.", r"[\w-]{20}"),
    ("npm", r"npm_", r"[A-Za-z0-9]{30}"),
    ("pypi", r"pypi-Ag", r"[\w-]{30}"),
    ("huggingface", r"hf_", r"[A-Za-z0-9]{30}"),
    ("sendgrid", r"SG\.", r"[\w-]{20,40}+\.[\w-]{20}"),
    ("groq", r"gsk_", r"[A-Za-z0-9]{30}"),
    ("xai", r"xai-", r"[A-Za-z0-9]{30}"),
    ("perplexity", r"pplx-", r"[A-Za-z0-9]{30}"),
    ("replicate", r"r8_", r"[A-Za-z0-9]{30}"),
    ("cerebras", r"csk-", r"[a-z0-9]{40}"),
    ("nvidia", r"nvapi-", r"[\w-]{40}"),
    ("tavily", r"tvly-", r"(?:dev-|prod-)?[A-Za-z0-9]{24}"),
    ("langsmith", r"lsv2_(?:pt|sk)_", r"[a-f0-9]{32}"),
    ("digitalocean", r"do[opr]_v1_", r"[a-f0-9]{40}"),
    ("docker", r"dckr_[op]at_", r"[\w-]{20}"),
    ("shopify", r"shp(?:at|ca|pa|ss)_", r"[a-fA-F0-9]{32}"),
    ("supabase", r"sbp_|sb_secret_", r"[A-Za-z0-9]{20}"),
    ("linear", r"lin_api_", r"[A-Za-z0-9]{30}"),
    ("notion", r"ntn_", r"[A-Za-z0-9]{40}"),
    ("atlassian", r"ATATT3", r"[\w=-]{40,}+"),
    ("databricks", r"dapi", r"[a-f0-9]{32}"),
    ("vault", r"hv[bs]\.", r"[A-Za-z0-9]{20}"),
    ("tailscale", r"tskey-(?:auth|api|client)-", r"[\w-]{20}"),
    ("age", r"AGE-SECRET-KEY-1", r"[A-Z0-9]{40}"),
    ("grafana", r"gl(?:sa|c)_", r"[A-Za-z0-9]{30}"),
    ("sentry", r"sntry[su]_", r"[\w+/=]{40,}+"),
    ("doppler", r"dp\.(?:pt|ct|sa)\.", r"[A-Za-z0-9]{40}"),
    ("figma", r"figd_", r"[\w-]{40}"),
    ("postman", r"PMAK-", r"[a-f0-9]{24}"),
    ("rubygems", r"rubygems_", r"[a-f0-9]{48}"),
    ("pulumi", r"pul-", r"[a-f0-9]{40}"),
    ("square", r"sq0(?:atp|csp)-", r"[\w-]{22}"),
    ("netlify", r"nfp_", r"[A-Za-z0-9]{30}"),
    ("pinecone", r"pcsk_", r"\w{40}"),
    ("jwt", r"eyJ", r"[\w-]{10,1500}+\.e[wy][\w-]{8,}+(?:\.[\w-]++)?"),
    ("jwt", r"eyJ", r"[\w-]{17,1500}+\.[\w-]{0,512}+(?:\.[\w-]++){1,3}"),
)

# A literal \n or a percent escape ends in a letter or digit, yet a word starts after it.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
# A dot ends a run, so these may stand before the long one.
_DOTTED = r"ya29|SG|hv[bs]|dp\.|eyJ"
_PREFIXES = "|".join(prefix for _, prefix, _ in _PROVIDERS)


@cache
def _provider_pattern() -> re.Pattern[bytes]:
    rules = "|".join(f"(?:{prefix})({body})" for _, prefix, body in _PROVIDERS)
    return re.compile(rf"{_WORD_START}(?:{rules})[\w-]*+".encode())


def provider_tokens(raw: bytes, runs: list[tuple[int, int]]) -> list[Secret]:
    """Every format holds a long run of word characters, so only the surroundings of `runs` are tried."""
    found: list[Secret] = []
    position = 0
    # Searching for a prefix costs far more than testing the start of each word for one.
    opens_a_word = compiled(rf"(?:[A-Za-z0-9]*+[_-])*?(?:{_PREFIXES})").match
    for start, end in runs:
        before = raw[start - 1 : start]
        dotted = before == b"." and compiled(_DOTTED).search(raw, max(0, start - 20), start)
        if not (dotted or before in (b"\\", b"%") or opens_a_word(raw, start, end + 1)):
            continue
        position = max(position, start - 20 if dotted else start)
        while prefix := compiled(_PREFIXES).search(raw, position, end + 1):
            position = prefix.start() + 1
            if (token := _provider_pattern().match(raw, prefix.start())) and token.lastindex:
                position = token.end()
                if _is_issued(raw[token.start(token.lastindex) : position][:SAMPLE]):
                    found.append(Secret(_PROVIDERS[token.lastindex - 1][0], *token.span()))
    return found


def _is_issued(body: bytes) -> bool:
    return not matches(r"(?:[a-z]{1,14}+[_-])++[a-z]{1,14}|(?:api\d\d-)?[xX0_-]+|(?:[A-Z]++_)++[A-Z]+", body)
