"""Errors, split by what a caller would do next.

ForestayError           str() is one clear sentence: show it, without a traceback
  CredentialsError      no usable kubeconfig, token or certificate
  Unreachable           no answer; a write may still have happened
  ApiError              the API server said no
    Unauthorized        401
    Forbidden           403
    NotFound            404: the object, or its whole kind
    Conflict            409: read again and retry
    Gone                410: list again
    Invalid             400 and 422: retrying cannot help
    TooManyRequests     429: also an eviction that a disruption budget refuses
"""

from collections.abc import Mapping
from typing import Any


class ForestayError(Exception):
    """A failure whose text tells a user what happened and what to do."""


class CredentialsError(ForestayError):
    pass


class Unreachable(ForestayError):
    pass


class ApiError(ForestayError):
    def __init__(
        self, code: int, message: str, reason: str = "", details: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.reason = reason
        self.details = details or {}

    @property
    def causes(self) -> list[dict[str, str]]:
        """The Status's `details.causes`: each has a `reason`, a `message` and maybe a `field`."""
        return list(self.details.get("causes") or ())


class Unauthorized(ApiError):
    def __str__(self) -> str:
        return (
            "The API server rejected the credentials, which may have expired: "
            "log in to the cluster again, or renew the token in the kubeconfig."
        )


class Forbidden(ApiError):
    def __str__(self) -> str:
        if " cannot " not in self.message:  # admission and quota refusals are 403s too
            return self.message
        return f"{self.message}; grant that permission in a Role or ClusterRole."


class NotFound(ApiError):
    pass


class Conflict(ApiError):
    pass


class Gone(ApiError):
    pass


class Invalid(ApiError):
    pass


class TooManyRequests(ApiError):
    pass


_BY_CODE: dict[int, type[ApiError]] = {
    400: Invalid,
    401: Unauthorized,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    410: Gone,
    422: Invalid,
    429: TooManyRequests,
}


def first_error(error: BaseException) -> BaseException:
    """The error itself, or the first one inside the groups that tasks wrap it in."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def error_from_status(status: Mapping[str, Any]) -> ApiError:
    code = status.get("code") or 500
    message = status.get("message") or f"the API server answered {code}"
    error = _BY_CODE.get(code, ApiError)
    # Server-side apply answers 500 to a field that the schema lacks.
    if message.startswith("failed to create typed patch object"):
        error = Invalid
    return error(code, message, status.get("reason") or "", status.get("details"))
