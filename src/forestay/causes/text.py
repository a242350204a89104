"""Makes other programs' text fit to show: no secrets, no control characters, bounded, steady."""

from collections.abc import Iterable

from forestay.causes.patterns import PatternSet, has, replace

MASK = "***"

_SECRET_WORD = (
    r"(?:pass(?:word|wd|phrase)|pwd|token|credentials?"
    r"|(?:api|access|secret|private|account|license|encryption|client)[_-]?key(?:[_-]?data)?"
    r"|[a-z0-9][_-]secret|clientsecret|(?-i:SECRET)|(?-i:[_-]PASS))"
)
_VALUE = r"""\\+"[^"]*"|"(?:[^"\\]|\\.)*"?|'[^']*'?|[^\s"',;&]+"""
# In each, the first group stays and the rest of the match is the secret.
_SECRETS = (
    r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|$)",
    r"(\bauthorization[\\\"']*[:=][ \[\\\"']*(?:bearer|basic|token|digest) )[^\s\"'\\\]]+",
    r"(\bbearer )[\w.~+/=-]{16,}",
    r"()(?-i:\beyJ[\w-]{8,}\.[\w-]{4,}\.[\w-]*)",
    r"()(?-i:\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bgh[pousr]_\w{20,}|\bgithub_pat_\w{20,})",
    r"()(?-i:\b(?:nvapi|glpat|xox[abprs]|sk)-[\w-]{20,}|\bhf_\w{30,}|\bhvs\.[\w-]{20,})",
    r"([?&](?:sig|signature|x-amz-signature|x-goog-signature|key|secret)=)[^\s&\"'\\]+",
    r"(\"(?:auth|\.dockerconfigjson|tls\.key)\\*\": ?\\*\")[^\"\\]+",
    r"((?:^|\s)--[\w-]*(?:password|token|api-key) )[^\s-]\S*",
    r"(\b(?:identified by|with password) ')[^']*",
)
_URL_PASSWORD = r"(://[^\s:/@]*:)[^\s/\"]+@|(\b[\w.-]+:)[^\s:\"]+@(tcp\()"
_ASSIGNMENT = rf"({_SECRET_WORD}[\\\"']*(?: ?= ?|: *))({_VALUE})"
_NAMED_VALUE = (
    rf"(name[\\\"']*: *[\\\"']*[\w.-]*{_SECRET_WORD}[\\\"',\s]+value[\\\"']*: *)({_VALUE})"
)
# "failed to fetch token: unexpected status" is an error chain, not an assignment.
_ERROR_CHAIN = (
    r"^(?:failed|unexpected|unable|cannot|could|error|invalid|context|no|not|open|get|post|dial"
    r"|secrets?|serviceaccounts?|unauthorized|forbidden|timed|the|rpc|<set|<nil>|\d{3}):?$"
)

_VOLATILE = (
    (r"^(?-i:[IWEF])\d{4} [\d:.]+ +\d+ [\w.-]+:\d+\] ?", ""),
    (
        r"\"?\b(?:ts|time|timestamp|pid|reconcileID|trace_?id)\"?"
        r"(?:=|: ?)(?:\"[^\"]*\"|\d{4}-\d\d-\d\dT[\d:.Z+-]+|[\d.e+]+),?",
        "",
    ),
    (
        r"\[?\b\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?"
        r"(?:Z| ?[+-]\d\d:?\d\d| UTC)?\]?",
        "",
    ),
    (
        r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun),? )?(?:\d\d? )?(?:jan|feb|mar|apr|may|jun|jul|aug"
        r"|sep"
        r"|oct|nov|dec) +\d+ \d\d:\d\d:\d\d(?:\.\d+)?(?: (?-i:[A-Z]{3,4}))?(?: \d{4}\b)?",
        "",
    ),
    (r"\[?\b\d\d:\d\d:\d\d(?:[.,]\d+)?\]?|\[ *\d+\.\d+\]|^\d{10}(?:\.\d+)?|^1\.\d+e\+09", ""),
    (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-f]{5,}\b|\b[0-9a-f]{12,}\b", "*"),
    (r"\[\d+\]", "[*]"),
    (r"/tmp/[^\s/'\":]+", "/tmp/*"),
    (r"\btmp[._]\w{6,}", "tmp.*"),
    (r"(\b(?:pid|process|goroutine|thread|attempt|retry|try)[ =:#]+|\bline \d+: +)\d+", "{}*"),
    (r"(\d\.\d+\.\d+\.\d+:)\d{5}\b", "{}*"),
    (
        r"(\b(?:after|in|took|for|elapsed|duration)[ =:]+)"
        r"(?:[\d.]+ ?(?:[nuµm]?s|m|h|seconds))+\b",
        "{}*",
    ),
)
_ANY_SECRET = PatternSet([*_SECRETS, _URL_PASSWORD, _ASSIGNMENT, _NAMED_VALUE])
_ANY_VOLATILE = PatternSet([pattern for pattern, _ in _VOLATILE])


def redact(text: str) -> str:
    """Masks passwords, tokens and keys in text that is about to be shown."""
    if not _ANY_SECRET.matching(text):
        return text
    for pattern in _SECRETS:
        text = replace(pattern, lambda kept: kept + MASK, text)
    text = replace(_URL_PASSWORD, lambda url, dsn, tcp: f"{url or dsn}{MASK}@{tcp}", text)
    return replace(_ASSIGNMENT, _mask_value, replace(_NAMED_VALUE, _mask_value, text))


def _mask_value(key: str, value: str) -> str:
    if key.endswith(": ") and key[-3].isalpha() and has(_ERROR_CHAIN, value):
        return key + value
    quote = value[: len(value) - len(value.lstrip("\\\"'"))][:4]
    return key + value if not value.strip("\\\"'") else f"{key}{quote}{MASK}{quote}"


def printable(text: str) -> str:
    """One line, without colour codes or anything else that a terminal would act on."""
    if not text.isprintable():
        text = replace(r"\x1b\[[0-9;?]*[a-z]", "", text)
        text = "".join(c if c.isprintable() else " " for c in text)
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    """Cuts from the middle, since an error chain has its context first and its cause last."""
    if len(text) <= limit:
        return text
    head = (limit - 3) * 2 // 5
    return f"{text[:head]}...{text[head - limit + 3 :]}"


def presentable(text: str, limit: int = 600) -> str:
    """Masked before it is cut, so that a cut cannot part a secret from its key."""
    return shorten(redact(printable(text)), limit)


def steady(line: str) -> str:
    """A log line without what differs between two runs: times, ids and temporary names."""
    line = printable(line)
    for index in _ANY_VOLATILE.matching(line):
        pattern, by = _VOLATILE[index]
        line = replace(pattern, by.format, line)
    return " ".join(line.split()).lstrip(":|- ")


def listing(names: Iterable[str], limit: int = 6) -> str:
    """`a, b and c`, or `a, b and 4 more`."""
    unique = list(dict.fromkeys(names))
    if len(unique) > limit:
        unique[limit:] = [f"{len(unique) - limit} more"]
    return " and ".join(filter(None, [", ".join(unique[:-1]), *unique[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
