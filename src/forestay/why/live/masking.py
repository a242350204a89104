"""Takes the secrets out of an object before anything else sees it."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from forestay.causes import fields, patterns, redact
from forestay.causes.text import MASK
from forestay.kube import Manifest

_MAX_DEPTH = 64
_CACHED_LENGTH = 512
# The walk matches on these, and they hold no secrets.
_LABEL_MAPS = ("labels", "matchLabels", "nodeSelector", "hard", "used")
_SECRET_NAME = (
    r"pass(?:word|wd|phrase)|(?:^|[_.-])(?:pass|pwd?|auth|dsn|salt|key|pem|creds?|cookie)$"
    r"|token|secret|credential|kubeconfig|connection.?string|authorization"
    r"|htpasswd|requirepass|masterauth"
    r"|(?:api|access|private|account|licen[cs]e|encryption|client|signing|master|ssh|tls).?key"
)
# Fields that only say where a secret is kept, or hold a label's key.
_REFERENCE = r"(?:name|namespace|refs?|file|path|dir|selector|seconds|policy)$|^key$"
_HOLDS_SECRETS = r"passwords?$|^(?:tokens?|secrets|credentials|connectionCredential|stringData)$"
_SECRET_FLAG = (
    r" --?[\w.-]*(?:pass(?:word|wd|phrase)?|token|secret|[_-]key|apikey|masterauth)$"
    r"|(?:redis|valkey)-cli -a$|mongo\w* -p$|curl (?:-u|--user)$|ldap\w+ -w$"
)
# As in redis.conf, .netrc and shell commands, where no `=` or `:` follows the word.
_BARE_SETTING = (
    r"(?m)((?:^[ \t]*(?:\w+[_-])?password|\b(?:requirepass|masterauth|rootpw|auth-pass \S+)"
    r"|\blogin \S+ password|\b(?:mysql\w*|mariadb)\b[^\n|;]* -p\b|\bredis-cli\b[^\n|;]* -a)[ \t]+"
    r"|\b(?:mysql\w*|mariadb)\b[^\n|;]* -p|\bcurl\b[^\n|;]* (?:-u|--user) [^\s:]+:)\S+"
)
_SECRET_BLOCK = r"(?m)((?:password|token|secret|[_-]key)\w*: *[|>][+-]?\n)(?:[ \t]+\S+\n?)+"
_SECRET_LINE = r"(?m)(^[ \t-]*[\w.-]*pass(?:word|phrase) ?[:=] *)[^\s|>].*"
_SECRET_PATH = (
    r"(hooks\.slack\.com/\w+/|/api/webhooks/|/webhookb2/|api\.telegram\.org/bot)[^\s\"']+"
)
_SECRET_OPTION = r"(\w-pass=)\S+"
_SECRET_ELEMENT = r"(<\w*(?:password|token|secret)\w*>)[^<]+"
_PLAIN_SECRET = r"""(?m)((?:^|[\s{,"'])(?:secret|pass)["']? ?(?:=|: ) *["']?)[^\s"',{]+"""
_IN_FILES = patterns.PatternSet(
    [_SECRET_BLOCK, _SECRET_LINE, _BARE_SETTING, _SECRET_PATH, _SECRET_OPTION, _SECRET_ELEMENT]
)
# Each holds a whole earlier copy of the object, as text.
_COPIES = r"last-?applied|original|cluster-snapshot|objectset\.rio\.cattle\.io/applied|encrypted"


def masked(obj: Manifest) -> Manifest:
    """A copy without secrets, and without the bulk that explains nothing."""
    metadata = {k: v for k, v in (obj.get("metadata") or {}).items() if k != "managedFields"}
    core_kind = obj.get("kind") if obj.get("apiVersion") == "v1" else ""
    is_secret = core_kind == "Secret"
    if annotations := metadata.get("annotations"):
        metadata["annotations"] = {
            name: MASK if is_secret or patterns.has(_COPIES, name) else value
            for name, value in annotations.items()
        }
    copy = {**obj, "metadata": metadata}
    for part in ("binaryData", "data") if is_secret else ("binaryData",):
        if isinstance(copy.get(part), dict):
            copy[part] = dict.fromkeys(copy[part], MASK)
    if str(obj.get("apiVersion")).startswith("apiextensions.k8s.io/"):
        versions = fields.list_at(obj, "spec", "versions")
        bare = [{k: v for k, v in one.items() if k != "schema"} for one in versions]
        copy["spec"] = {**obj["spec"], "versions": bare}
    result: Manifest = _value(copy, "", 0)
    if core_kind == "Service" and (selector := fields.at(obj, "spec", "selector")):
        result["spec"]["selector"] = selector
    return result


def masked_text(text: str) -> str:
    """For logs, scripts and configuration files."""
    for index in _IN_FILES.matching(text):
        text = patterns.replace(_IN_FILES.patterns[index], _keep_first, text)
    return redact(text)


def _keep_first(kept: str) -> str:
    return f"{kept}  {MASK}\n" if kept.endswith("\n") else kept + MASK


def _value(value: Any, name: str, depth: int, *, secret: bool = False) -> Any:
    """`secret` says that everything below here is one."""
    if depth > _MAX_DEPTH:
        return MASK
    if isinstance(value, dict):
        return _mapping(value, depth, secret=secret or _holds_secrets(name))
    if isinstance(value, list):
        items = _arguments(value) if name in ("command", "args") or "Args" in name else value
        return [_value(one, name, depth + 1, secret=secret) for one in items]
    if value in ("", None) or isinstance(value, bool):
        return value
    if secret or _is_secret(name):
        return MASK
    if not isinstance(value, str) or name in ("image", "imageID"):
        return value
    mask = _string if len(value) > _CACHED_LENGTH else _short_string
    return mask(value, name == "message")


def _string(text: str, is_prose: bool) -> str:
    text = masked_text(text)
    return text if is_prose else patterns.replace(_PLAIN_SECRET, _keep_first, text)


# Most strings come up again in every pod.
_short_string = lru_cache(maxsize=1 << 14)(_string)


def _mapping(mapping: dict[str, Any], depth: int, *, secret: bool) -> dict[str, Any]:
    # In an environment variable or a parameter, the name stands beside the value.
    label = fields.text_at(mapping, "name") or fields.text_at(mapping, "key")
    return {
        key: value
        if key in _LABEL_MAPS and _is_flat(value)
        else _value(
            value,
            label if key == "value" and label else key,
            depth + 1,
            secret=secret and key != "name",
        )
        for key, value in mapping.items()
    }


def _is_flat(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(one, str) for one in value.values())


def _arguments(words: list[Any]) -> Iterator[Any]:
    """Masks each word of a command line that the words before it show to be a secret."""
    program, before = str(words[0]) if words else "", ""
    for word in words:
        said = f"{program[:100]} {before[:100]}"
        if patterns.has(_SECRET_FLAG, said) and not str(word).startswith("--"):
            yield MASK
        elif str(word).startswith("-p") and patterns.has(r"mysql|mariadb", program[:100]):
            yield f"-p{MASK}"
        else:
            yield word
        before = str(word)


@lru_cache(maxsize=4096)
def _holds_secrets(name: str) -> bool:
    return patterns.has(_HOLDS_SECRETS, name)


@lru_cache(maxsize=4096)
def _is_secret(name: str) -> bool:
    if patterns.has(r"^last\w+spec$", name):
        return True
    return patterns.has(_SECRET_NAME, name) and not patterns.has(_REFERENCE, name)
