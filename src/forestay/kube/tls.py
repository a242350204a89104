"""The TLS settings of connections to the API server."""

import ssl
from typing import Any

_RECORD_BYTES = 16 * 1024  # the most that one read can give


class _ExactReads(ssl.SSLObject):
    """Returns bytes that were allocated at their final size.

    The standard read allocates all that was asked for, then shrinks it in place. malloc reuses the
    stub for a cached object, which pins a hole just too small for the next read, so the heap of a
    busy operator grows for hours.
    """

    def read(self, len: int = 1024, buffer: Any = None) -> bytes:
        if buffer is not None:
            return super().read(len, buffer)
        record = bytearray(_RECORD_BYTES)
        size: Any = super().read(len, record)  # a count, though it is typed as bytes
        return bytes(memoryview(record)[:size])


def tls_context(authority: str | None) -> ssl.SSLContext:
    """Trusts this PEM bundle alone, or the system's authorities if there is none."""
    tls = ssl.create_default_context(cadata=authority)
    # Python 3.13 turns this on, and the CAs of many older clusters do not pass it.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    tls.sslobject_class = _ExactReads
    return tls
