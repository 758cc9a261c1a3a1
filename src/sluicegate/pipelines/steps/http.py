"""The `http` step."""

import json
from typing import TYPE_CHECKING, Annotated, Any

from sluicegate.core.errors import SluiceError, UsageError
from sluicegate.core.http import TIMEOUT, check_response, check_url, host_of, reaching
from sluicegate.ingest.sources.auth import Auth
from sluicegate.pipelines.runtime.timeouts import until_cancelled
from sluicegate.pipelines.step import Access, Action, Outputs, StepContext, StepFailed
from sluicegate.pipelines.templates.sandbox import is_one_value
from sluicegate.pipelines.templates.values import as_json
from sluicegate.workspace.declarations import about
from sluicegate.workspace.documents import Map
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.profiles import Target

if TYPE_CHECKING:
    import httpx

MAX_BYTES = 20_000_000


class Http(Action, kw_only=True):
    """Make one HTTP request. An answer other than 2xx fails the step."""

    short = "url"
    outputs = {
        "status": "The answer's status code.",
        "json": "Its body, or null if that is not JSON.",
        "text": "Its body as text.",
    }
    example = """
        refresh:
          http:
            url: https://bi.example.com/api/refresh
            json: {date: "{{ run.date }}"}
            auth: {bearer: "{{ secret('bi_token') }}"}
    """

    url: Annotated[str, about("Values in it are percent-encoded, unless they open it.", "url")]
    method: Annotated[str | None, about("Default: POST with `json`, and otherwise GET.")] = None
    headers: Annotated[dict[str, str], about("More headers.")] = {}
    json: Annotated[Any, about("The body, as a mapping or a list.")] = None
    auth: Annotated[Auth | None, about("Credentials.")] = None

    def __post_init__(self) -> None:
        check_url(self.url)

    @classmethod
    def check(cls, written: Map, workspace: Workspace) -> None:
        if isinstance(body := written.get("json"), str) and not is_one_value(body):
            raise UsageError(
                "`json` is text. Write it as a mapping, without the outer quotes, so that values "
                "are encoded for you.",
                written.place("json"),
            )

    def access(self, target: Target) -> Access:
        return "none"

    def run(self, step: StepContext) -> Outputs:
        response = until_cancelled(lambda: self._request(step), step.cancellation)
        try:
            body = json.loads(response.content)
        except (ValueError, RecursionError):
            body = None
        outputs = {"status": response.status_code, "json": body, "text": response.text}
        try:
            check_response(response)
        except SluiceError as error:
            raise StepFailed(error.message, outputs) from None
        step.conclude(f"{host_of(self.url)} answered {response.status_code}")
        return outputs

    def _request(self, step: StepContext) -> "httpx.Response":
        import httpx

        has_body = self.json is not None
        with reaching(self.url):
            url = httpx.URL(self.url.strip())
            headers = httpx.Headers({"Content-Type": "application/json"} if has_body else {})
            headers.update(self.headers)
            if self.auth:
                headers.update(self.auth.headers(step.workspace.mask))
                url = url.copy_merge_params(self.auth.params()) if self.auth.param else url
            with httpx.stream(
                self.method or ("POST" if has_body else "GET"),
                url,
                headers=headers,
                content=as_json(self.json, allow_nan=False) if has_body else None,
                timeout=httpx.Timeout(step.timeout or 10 * TIMEOUT, connect=TIMEOUT),
                # A redirect would show headers to another host, or turn a POST into a GET.
                follow_redirects=not (self.auth or self.headers or self.method or has_body),
            ) as streamed:
                content = bytearray()
                for block in streamed.iter_bytes():
                    content += block
                    if len(content) > MAX_BYTES:
                        raise SluiceError(
                            f"the answer is over {MAX_BYTES:,} bytes. Fetch it with a `load` step."
                        )
        kind = {"Content-Type": streamed.headers.get("Content-Type", "")}
        return httpx.Response(
            streamed.status_code, headers=kind, content=bytes(content), request=streamed.request
        )


STEP = Http
