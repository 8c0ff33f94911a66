"""What a secret looks like: one row for each vendor's token, and private keys."""

import re
from collections.abc import Callable
from typing import NamedTuple

from agentvault.core.redaction.values import is_random

# Raise this when a rule finds more than before, so that stored text is redacted again.
RULES_VERSION = 2
REACH = 400
# Only in a text with one of these can a secret span lines, or be far from its keyword.
BLOCK_LABELS = ("PRIVATE KEY", "Private-Lines:", "kind: Secret")


def _is_no_sample(token: str) -> bool:
    return not re.search(r"(?i)x{8}|0{16}|example|your[_-]|placeholder|redacted", token)


def _is_random_token(token: str) -> bool:
    """For a prefix that identifiers have too, such as `sk-`."""
    return _is_no_sample(token) and is_random(token)


class Rule(NamedTuple):
    """`pattern` is tried where a keyword stands in any case. The secret is its group `value`, or all."""

    kind: str
    keywords: tuple[str, ...]
    pattern: str
    check: Callable[[str], bool] = _is_no_sample
    behind: int = 0  # The pattern starts this many characters before the keyword.
    reach: int = REACH  # It is judged on this many characters, then takes the rest of a longer value.
    widen: Callable[[str, int, int], tuple[int, int]] | None = None  # For a span that no pattern can give.


# A token starts a word, or follows `\n`, `%3D`, `\u003d` or a terminal's colour code.
START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\\u00..)|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"
_ALNUM = "[A-Za-z0-9]"
_HEX = "[0-9a-fA-F]"
_B64 = "[A-Za-z0-9+/=]"
_URL64 = r"[\w=-]"
_DOTTED = rf"(?:\.{_URL64}{{6,}})*"


def _token(kind: str, prefixes: str, body: str, *, ambiguous: bool = False) -> Rule:
    """A vendor's token. Lengths have no upper limit, as vendors lengthen tokens without notice."""
    keywords = tuple(prefixes.split())
    choices = "|".join(keywords).replace(".", r"\.")
    check = _is_random_token if ambiguous else _is_no_sample
    return Rule(kind, keywords, f"{START}(?:{choices}){body}", check)


def _webhook(kind: str, address: str, path: str) -> Rule:
    return Rule(kind, (address,), rf"{re.escape(address)}{path}(?P<value>[\w/@-]{{20,}})")


def _with_bot_id(text: str, start: int, end: int) -> tuple[int, int]:
    earliest = max(0, start - 12)
    return earliest + len(text[earliest:start].rstrip("0123456789")), end


_TOKENS = (
    # AI
    _token("anthropic-key", "sk-ant-", r"[\w-]{20,}"),
    _token("openai-key", "sk-proj- sk-svcacct- sk-admin- sk-None-", r"[\w-]{16,}"),
    _token("openrouter-key", "sk-or-v1-", r"\w{32,}"),
    _token("api-key", "sk- sk_", r"[\w-]{20,}", ambiguous=True),
    _token("huggingface-token", "hf_ api_org_", _ALNUM + "{30,}"),
    _token("groq-key", "gsk_", _ALNUM + "{40,}"),
    _token("xai-key", "xai-", _ALNUM + "{40,}"),
    _token("perplexity-key", "pplx-", _ALNUM + "{40,}"),
    _token("replicate-token", "r8_", _ALNUM + "{35,}"),
    _token("langsmith-key", "lsv2_pt_ lsv2_sk_", r"\w{32,}"),
    _token("pinecone-key", "pcsk_", r"\w{40,}"),
    _token("tavily-key", "tvly-", r"[\w-]{28,}"),
    _token("nvidia-key", "nvapi-", r"[\w-]{40,}"),
    # Clouds and hosting
    _token("aws-access-key", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _token("aws-access-key", "A3T", r"[A-Z0-9]{17}(?![A-Za-z0-9])"),
    _token("aws-bedrock-key", "ABSK bedrock-api-key-", _B64 + "{100,}"),
    _token("aws-session-token", "IQoJb3JpZ2lu FwoGZXIvYXdz", "[A-Za-z0-9+/=%]{80,}"),
    _token("google-api-key", "AIza", r"[\w-]{35,}"),
    _token("google-oauth-secret", "GOCSPX-", r"[\w-]{24,}"),
    _token("google-oauth-token", "ya29. 1//0", r"[\w.-]{30,}[\w-]"),
    Rule("azure-client-secret", ("Q~",), START + r"[\w~.]{3}\dQ~[\w~.-]{30,}[\w~-]", behind=4),
    _token("alibaba-access-key", "LTAI", _ALNUM + "{16,}", ambiguous=True),
    _token("cloudflare-key", "v1.0-", rf"{_HEX}{{24}}-{_HEX}{{100,}}"),
    _token("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", _HEX + "{40,}"),
    _token("fly-token", "fo1_ fm1a_ fm1r_ fm2_", r"[\w+/=-]{40,}"),
    _token("heroku-key", "HRKU-", r"[\w-]{36,}"),
    _token("netlify-token", "nfp_", _ALNUM + "{36,}"),
    _token("openshift-token", "sha256~", r"[\w-]{43,}"),
    _token("scalingo-token", "tk-us-", r"[\w-]{48,}"),
    _token("tailscale-key", "tskey-", r"[\w-]{24,}", ambiguous=True),
    _token("yandex-key", "AQVN", r"(?<![+/]AQVN)[\w-]{35,}", ambiguous=True),
    # Infrastructure and data
    _token("vault-token", "hvs. hvb. hvr.", r"[\w-]{24,}", ambiguous=True),
    Rule("terraform-token", (".atlasv1.",), rf"{_ALNUM}{{14}}\.atlasv1\.{_URL64}{{50,}}", behind=14),
    _token("pulumi-token", "pul-", _HEX + "{40,}"),
    _token("doppler-token", "dp.pt. dp.st. dp.sa. dp.ct.", rf"(?:[\w-]{{1,35}}\.)?{_ALNUM}{{40,}}"),
    _token("1password-token", "ops_eyJ", r"[\w+/=-]{100,}"),
    _token("1password-key", "A3-", "[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}"),
    _token("agentvault-key", "avkey- AVKEY-", "[A-Za-z2-7]{8}(?:[- ]?[A-Za-z2-7]{8}){6}"),
    _token("age-key", "AGE-SECRET-KEY-1", "[A-Z0-9]{50,}"),
    _token("databricks-token", "dapi", _HEX + r"{32,}(?:-\d)?"),
    _token("planetscale-token", "pscale_tkn_ pscale_pw_ pscale_oauth_", _URL64 + "{32,}" + _DOTTED),
    _token("supabase-key", "sbp_ sb_secret_", r"[\w-]{30,}", ambiguous=True),
    _token("clickhouse-key", "4b1d", _ALNUM + r"{38}\b(?<![0-9a-f]{16})"),
    _token("prefect-key", "pnu_ pnb_", _ALNUM + "{36,}"),
    _token("infracost-key", "ico-", _ALNUM + "{32,}"),
    _token("defined-networking-key", "dnkey-", _URL64 + "{70,}"),
    # Git hosts, CI and package registries
    _token("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", _ALNUM + "{20,}"),
    _token("github-token", "github_pat_", r"\w{40,}"),
    _token(
        "gitlab-token",
        "glpat- gldt- glrt- glcbt- glptt- glft- glffct- glimt- glagent- gloas- glsoat- GR1348941",
        r"[\w-]{20,}(?:(?:\.\w\w)?\.[a-z0-9]{9}\b)?",
    ),
    _token("atlassian-token", "ATATT3 ATCTT3", _URL64 + "{60,}"),
    _token("bitbucket-password", "ATBB", _ALNUM + "{28,}"),
    _token("sourcegraph-token", "sgp_", r"\w{40,}"),
    _token("sonar-token", "squ_ sqp_ sqa_", _HEX + "{40,}"),
    _token("circleci-token", "CCIPAT_ CCIPRJ_", r"\w{40,}"),
    _token("buildkite-token", "bkua_", _ALNUM + "{40,}"),
    _token("harness-key", "pat. sat.", rf"[\w-]{{22}}\.{_ALNUM}{{24}}\.{_ALNUM}{{20,}}"),
    _token("octopus-key", "API-", r"[A-Z0-9]{26,}\b"),
    _token("npm-token", "npm_", _ALNUM + "{36,}"),
    _token("pypi-token", "pypi-AgE", r"[\w-]{40,}"),
    _token("rubygems-key", "rubygems_", _HEX + "{48,}"),
    _token("nuget-key", "oy2", r"[a-z0-9]{43}\b"),
    _token("clojars-token", "CLOJARS_", _ALNUM + "{60,}"),
    _token("docker-token", "dckr_pat_ dckr_oat_", r"[\w-]{24,}"),
    _token("artifactory-token", "AKCp cmVmdGtu", _ALNUM + "{56,}"),
    # Payments and commerce
    _token("stripe-key", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", _ALNUM + "{10,}"),
    _token("webhook-secret", "whsec_", _B64 + "{24,}"),
    _token("square-token", "sq0atp- sq0csp-", r"[\w-]{22,}"),
    _token("square-token", "EAAA", r"(?<![+/_-]EAAA)[\w-]{60}(?![\w+/=-])"),
    _token("shopify-token", "shpat_ shpca_ shppa_ shpss_", _HEX + "{32,}"),
    _token("plaid-token", "access-sandbox- access-development- access-production-", "[0-9a-f-]{36}"),
    _token("flutterwave-key", "FLWSECK- FLWSECK_TEST-", r"[\w-]{12,}"),
    _token("shippo-token", "shippo_live_ shippo_test_", _HEX + "{40,}"),
    _token("easypost-key", "EZAK EZTK", _ALNUM + "{54,}"),
    _token("duffel-token", "duffel_live_ duffel_test_", _URL64 + "{43,}"),
    # Chat and mail
    _token("slack-token", "xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-", r"\d[\w-]{9,}"),
    _token("slack-token", "xoxd- xoxe.xoxb- xoxe.xoxp-", r"[\w%+/=-]{40,}"),
    _webhook("slack-webhook", "hooks.slack.com/", "(?:services|workflows|triggers)/"),
    _token("discord-token", "MTA MTE MTI MTM MTQ MTU", r"[\w-]{20,25}\.[\w-]{6,7}\.[\w-]{27,}"),
    _webhook("discord-webhook", "/api/webhooks/", r"\d{15,}/"),
    _webhook("teams-webhook", ".office.com/webhook", "(?:b2)?/"),
    Rule("telegram-token", (":AA",), r"(?<=\d{6}):AA[\w-]{32,}", widen=_with_bot_id),
    _token("twilio-key", "SK", _HEX + r"{32}\b")._replace(keywords=tuple(f"SK{n:x}" for n in range(16))),
    _token("sendgrid-key", "SG.", r"[\w-]{20,}\.[\w-]{40,}"),
    _token("brevo-key", "xkeysib- xsmtpsib-", r"[\w-]{64,}"),
    _token("mailgun-key", "key-", r"(?<![\w-]key-)[0-9a-f]{32}\b"),
    Rule("mailchimp-key", tuple(f"-us{n}" for n in range(10)), START + r"[0-9a-f]{32}-us\d+", behind=32),
    _token("facebook-token", "EAAM EAAC EAAG", rf"(?<![+/]EAA.){_ALNUM}{{100,}}+(?![+/=])"),
    # Monitoring and other services
    _token("sentry-token", "sntrys_ sntryu_", r"[\w+/=]{60,}"),
    _token("grafana-token", "glc_ glsa_ eyJrIjoi", r"[\w+/=]{32,}", ambiguous=True),
    _token("new-relic-key", "NRAK- NRII- NRJS- NRAA-", r"[\w-]{19,}"),
    _token("dynatrace-token", "dt0c01.", rf"{_ALNUM}{{24}}\.{_ALNUM}{{64,}}"),
    _token("posthog-key", "phx_", _ALNUM + "{40,}"),
    _token("linear-key", "lin_api_ lin_oauth_", _ALNUM + "{32,}"),
    _token("notion-token", "ntn_ secret_", _ALNUM + "{43,}", ambiguous=True),
    _token("figma-token", "figd_", r"[\w-]{36,}"),
    _token("postman-key", "PMAK-", "[0-9a-fA-F-]{50,}"),
    _token("hubspot-token", "pat-na1- pat-eu1-", "[0-9a-f-]{36}"),
    _token("dropbox-token", "sl.", rf"(?:u\.)?{_URL64}{{130,}}"),
    _token("mapbox-token", "sk.eyJ", rf"{_URL64}{{20,}}{_DOTTED}"),
    _token("adobe-secret", "p8e-", r"[\w-]{32,}"),
    _token("readme-key", "rdme_", _ALNUM + "{70,}"),
    _token("typeform-token", "tfp_", _URL64 + "{40,}" + _DOTTED),
    _token("settlemint-token", "sm_aat_ sm_pat_ sm_sat_", _ALNUM + "{16,}"),
    _token("intra42-secret", "s-s4t2ud- s-s4t2af-", _HEX + "{64,}"),
    Rule("maxmind-key", ("_mmk",), rf"{START}{_ALNUM}{{6}}_{_ALNUM}{{29}}_mmk", behind=36),
    _token("jwt", "ZXlKaGJHY2lPaU", _B64 + "{60,}"),  # Encoded once more, as in a Kubernetes Secret.
    _token("frameio-token", "fio-u-", _URL64 + "{64,}"),
    Rule(
        "jwt",
        ("eyJ",),
        rf"{START}eyJ(?<![\w-]-eyJ)[\w-]{{10,}}+\.{_URL64}*+(?:\.{_URL64}+){{1,3}}",
        reach=9000,
    ),
    # With a short header, a token counts even if it was cut off or follows a hyphen.
    Rule("jwt", ("eyJ",), rf"{START}eyJ[\w-]{{10,}}+\.eyJ{_URL64}{{10,}}(?:\.{_URL64}+)?"),
)

_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_KEY_LINE = _B64 + "{44,}+"
# Between two lines of a key: a break, perhaps escaped, with quotes, a line number or a diff's sign.
_KEY_BREAK = r"(?:\\+[nrt]|[^A-Za-z0-9\\]|\\|\d{1,7}(?![A-Za-z0-9+/=])){1,40}+"
# Or anything that a tool puts before each line, such as a file's name or a log's time.
_KEY_NEXT_LINE = rf"(?:{_KEY_BREAK}|[^\n]{{0,4}}\n[^\n]{{0,160}}?(?<!{_B64})){_KEY_LINE}"
_KEY_END = rf"-{{4,5}} ?END {_KEY_LABEL}"
_KEY_BODY = (
    rf"(?:(?:(?!-----)[\s\S]){{0,300}}?{_KEY_LINE}|{_KEY_BREAK}{_B64}{{12,}})(?:{_KEY_NEXT_LINE})*+"
    rf"(?:(?:(?!-----BEGIN)[\s\S]){{0,4000}}?{_KEY_END}"
    # Without an END line, the last line is a short one: padded, or with no words after it.
    rf"|\r?\n[^\n]{{0,200}}{_ALNUM}==?(?!\S)|{_KEY_BREAK}{_B64}++(?![ ,]+[A-Za-z]))?"
)


def _with_lines_before(text: str, start: int, end: int) -> tuple[int, int]:
    """Adds the key's lines before its last one, for output that starts in the middle of a key."""
    earliest = max(0, start - 16_000)
    before = text[max(earliest, text.rfind("PRIVATE KEY", earliest, start)) : start]
    backwards = re.match(rf"(?:[\s\S]{{0,200}}?{_KEY_LINE})*+(?:[^A-Za-z]{{1,16}}{_B64}+\Z)?", before[::-1])
    length = backwards.end() if backwards else 0
    return (start - length, end) if length else (start, start)


_PRIVATE_KEYS = (
    Rule("private-key", ("BEGIN ",), rf"-{{4}}[- ]BEGIN {_KEY_LABEL}{_KEY_BODY}", bool, behind=5),
    Rule("private-key", ("-END ",), _KEY_END, bool, behind=4, widen=_with_lines_before),
    Rule(
        "private-key",
        ("Private-Lines:",),
        rf"Private-Lines: \d+\s+(?P<value>{_B64}+(?:\s+{_B64}{{12,}}+(?!-))*)",
        bool,
    ),
    # A whole PEM file in Base64, as in a kubeconfig. These are "PRIVATE KEY" at its three alignments.
    _token(
        "private-key", "LS0tLS1CRUdJTi", rf"{_B64}{{0,20}}?(?:UFJJVkFURSBL|BSSVZBVEUgS0|QUklWQVRFIEt){_B64}+"
    ),
)

RULES = (*_TOKENS, *_PRIVATE_KEYS)
