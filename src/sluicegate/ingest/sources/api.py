"""A REST API as the source of a load."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import chain
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from sluicegate.core.http import check_url, host_of
from sluicegate.ingest.records import numbered, stage_records
from sluicegate.ingest.sources.auth import Auth
from sluicegate.ingest.sources.cursors import Cursor, IncrementalCursor
from sluicegate.ingest.sources.dlt_support import using_dlt
from sluicegate.ingest.stage import Stage, Staged
from sluicegate.workspace.declarations import Declared, about
from sluicegate.workspace.masker import Masker


class Api(Declared, kw_only=True):
    url: Annotated[str, about("The first page.", "url")]
    method: Annotated[Literal["GET", "POST"], about("The HTTP method.")] = "GET"
    params: Annotated[dict[str, Any], about("Query parameters.")] = {}
    headers: Annotated[dict[str, str], about("More headers.")] = {}
    json: Annotated[dict[str, Any] | None, about("The body of a POST.")] = None
    auth: Annotated[Auth | None, about("How to log in.")] = None
    records: Annotated[str | None, about("Where the rows are in a page, such as data.items.")] = (
        None
    )
    paginate: Annotated[
        str | dict[str, Any] | None,
        about("A dlt paginator. Default: follow links and cursors that a page shows."),
    ] = None
    cursor: Annotated[Cursor | None, about("Read only what is new.")] = None

    def __post_init__(self) -> None:
        check_url(self.url)

    def stage(self, stage: Stage, mask: Masker, *, backfill: bool) -> Staged:
        origin = host_of(self.url) + urlsplit(self.url).path
        params = dict(self.params)
        stream = mask.as_key(repr((self.url, sorted(params.items()), self.json)))
        follower = self.cursor and IncrementalCursor(self.cursor, stream, stage, backfill=backfill)
        if self.cursor and self.cursor.param and follower and follower.start is not None:
            params[self.cursor.param] = follower.start
        with using_dlt("Loading from an API", origin):
            pages = self._pages(params, origin, stage, mask)
            rows = chain.from_iterable(map(follower.new_rows, pages) if follower else pages)
            staged = stage_records(stage, numbered(rows, origin))
        return follower.settle(staged) if follower else staged

    def _pages(
        self, params: dict[str, Any], origin: str, stage: Stage, mask: Masker
    ) -> Iterator[list[Any]]:
        from dlt.sources.helpers.rest_client.client import RESTClient
        from requests import Request

        from sluicegate.ingest.sources.api_session import ApiSession
        from sluicegate.ingest.sources.paging import Paging

        paging = Paging(origin, self.records, self.paginate)
        request = Request(self.method, self.url, params=params, json=deepcopy(self.json))
        with ApiSession(self.url, self.auth, mask, stage.session.cancellation) as session:
            yield from paging.read(RESTClient(self.url, self.headers, session=session), request)
