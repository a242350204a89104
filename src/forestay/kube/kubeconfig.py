"""Reads kubeconfig files through the official client's loader, login plugins included."""

import logging
import math
import ssl
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

import yaml
from kubernetes.config import ConfigException
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger
from requests.utils import get_environ_proxies

from forestay.kube.credentials import REREAD_SECONDS, Access
from forestay.kube.errors import CredentialsError
from forestay.kube.tls import tls_context

_loading = threading.Lock()  # the loader keeps its temporary files in a global
_contexts: dict[tuple[object, ...], ssl.SSLContext] = {}
_MAX_CONTEXTS = 8


def load_kubeconfig(paths: Sequence[Path], context: str | None) -> Access:
    names = ", ".join(map(str, paths))
    try:
        present = [path for path in paths if path.exists() and path.stat().st_size]
        if not present:
            raise CredentialsError(
                f"There is no kubeconfig at {names}: set KUBECONFIG or pass --kubeconfig "
                "(`forestay local up` starts a cluster to try)."
            )
        with _loading, tempfile.TemporaryDirectory() as private:
            return _access(_loader(present, context, private))
    except (yaml.YAMLError, UnicodeError) as error:
        # The parser's own message quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        problem = "it is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")
    except (ConfigException, OSError) as error:
        problem = str(error).removeprefix("Invalid kube-config file. ").rstrip(".")
    except (AttributeError, KeyError, TypeError, ValueError):
        problem = "it does not have the shape of a kubeconfig"
    raise CredentialsError(
        f"Cannot use the kubeconfig {names}: {problem}; check it with `kubectl config view`."
    )


def _loader(paths: Sequence[Path], context: str | None, private: str) -> Any:
    merged = KubeConfigMerger("")
    for path in paths:
        merged.load_config(str(path))
    # kubectl takes the first file's current context; the merger would take the last.
    current = (file.get("current-context") for file in merged.config_files.values())
    context = context or next(filter(None, current), None)
    known = [entry["name"] for entry in merged.config.value["contexts"]]
    if context not in known:
        wrong = f"has no context {context!r}" if context else "has no current context"
        raise CredentialsError(
            f"The kubeconfig {wrong}: pass --context with one of: {', '.join(known) or '(none)'}."
        )
    return KubeConfigLoader(merged.config, context, config_base_path=None, temp_file_path=private)


def _access(loader: Any) -> Access:
    found = SimpleNamespace(
        api_key={},
        ssl_ca_cert=None,
        cert_file=None,
        key_file=None,
        verify_ssl=True,
        tls_server_name=None,
        proxy=None,
    )
    with _logged_errors() as plugin_errors:
        loader.load_and_set(found)
    if plugin_errors:
        raise CredentialsError(
            f"The kubeconfig's login plugin failed ({' '.join(plugin_errors[0].split())}): "
            "log in to the cluster again, and check that `kubectl get nodes` works."
        )
    return Access(
        server=_checked(found.host),
        tls=_tls(found),
        authorization=next(iter(found.api_key.values()), "").strip(),
        namespace=loader.current_context["context"].get("namespace") or "default",
        tls_server_name=found.tls_server_name,
        proxy=found.proxy or _proxy_from_environment(found.host),
        valid_seconds=_valid_seconds(loader),
    )


def _checked(server: str) -> str:
    with suppress(ValueError):
        url = urlsplit(server)
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return server
    raise CredentialsError(
        "The kubeconfig's `server` is not a URL: write it like https://HOST:6443."
    )


def _valid_seconds(loader: Any) -> float:
    if expiry := getattr(loader, "expiry", None):
        return max(1.0, float((expiry - datetime.now(UTC)).total_seconds()) - 10)
    return math.inf if loader._user and "exec" in loader._user else REREAD_SECONDS


def _proxy_from_environment(server: str) -> str | None:
    url = urlsplit(server)
    if url.hostname in ("localhost", "127.0.0.1", "::1"):
        return None
    proxies: dict[str, str] = get_environ_proxies(server)
    return proxies.get(url.scheme)


def _tls(found: SimpleNamespace) -> ssl.SSLContext:
    """Connections are pooled per context, so unchanged files must give the same one."""
    files = (found.ssl_ca_cert, found.cert_file, found.key_file)
    identity = (found.verify_ssl, *(hash(Path(file).read_bytes()) if file else 0 for file in files))
    if identity not in _contexts:
        tls = tls_context(Path(found.ssl_ca_cert).read_text() if found.ssl_ca_cert else None)
        if not found.verify_ssl:
            tls.check_hostname = False
            tls.verify_mode = ssl.CERT_NONE
        if found.cert_file:
            tls.load_cert_chain(found.cert_file, found.key_file)
        if len(_contexts) >= _MAX_CONTEXTS:
            _contexts.clear()
        _contexts[identity] = tls
    return _contexts[identity]


@contextmanager
def _logged_errors() -> Iterator[list[str]]:
    """The loader logs a plugin's failure on the root logger, then goes on as anonymous."""
    messages: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        if record.thread != threading.get_ident() or record.module != "kube_config":
            return True
        messages.append(record.getMessage())
        return False

    logging.root.addFilter(keep)
    try:
        yield messages
    finally:
        logging.root.removeFilter(keep)
