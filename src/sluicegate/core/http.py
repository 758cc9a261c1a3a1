"""HTTP, with failures that name the host and never the rest of the URL, which may be a secret."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC
from email.utils import parsedate_to_datetime
from http.client import responses
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from sluicegate.core.errors import SluiceError, UsageError
from sluicegate.core.excerpts import excerpt
from sluicegate.core.outcomes import now
from sluicegate.core.retries import TryAgain

if TYPE_CHECKING:
    import httpx

TIMEOUT = 30
_BUSY = (429, 529)
_PASSING = (408, 500, 502, 503, 504, *_BUSY)


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def check_url(url: str) -> None:
    """Raise `ValueError` unless `url` is an HTTP or HTTPS URL with a host."""
    if not url.lower().startswith(("http://", "https://")) or not host_of(url):
        raise ValueError("`url` must start with https:// or http:// and a host")


@contextmanager
def reaching(url: str) -> Iterator[None]:
    import httpx

    try:
        yield
    except (httpx.InvalidURL, httpx.LocalProtocolError, UnicodeError):
        raise UsageError("the URL or a header has a character that HTTP forbids.") from None
    except httpx.HTTPError as error:
        cause = str(error) or type(error).__name__
        raise TryAgain(f"cannot reach {host_of(url)}: {cause.rstrip('.')}.") from None


def check_response(response: "httpx.Response") -> None:
    if not response.is_success:
        raise refusal(str(response.url), response.status_code, response.read(), response.headers)


def refusal(url: str, status: int, body: bytes, headers: Mapping[str, str]) -> SluiceError:
    text = " ".join(excerpt(body[:10_000].decode(errors="replace"), 2000).split())
    said = f"{status} {responses.get(status, '')}".strip() + (text and f": {excerpt(text, 300)}")
    complaint = f"{host_of(url)} answered {said.rstrip('.')}."
    if status in _PASSING:
        return TryAgain(
            complaint, _seconds(headers.get("Retry-After", "")), is_busy=status in _BUSY
        )
    return SluiceError(complaint)


def post_json(url: str, body: str, headers: Mapping[str, str] = {}) -> "httpx.Response":
    import httpx

    with reaching(url):
        all_headers = {"Content-Type": "application/json", **headers}
        response = httpx.post(url.strip(), content=body, headers=all_headers, timeout=TIMEOUT)
    check_response(response)
    return response


def _seconds(retry_after: str) -> float | None:
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    try:
        moment = parsedate_to_datetime(retry_after)
    except ValueError:
        return None
    return max(0, (moment.replace(tzinfo=moment.tzinfo or UTC) - now()).total_seconds())
