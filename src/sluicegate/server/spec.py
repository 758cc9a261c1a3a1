"""The API and its OpenAPI description, which `python -m sluicegate.server.spec` prints."""

import json
from typing import Any

import msgspec
from fastapi import FastAPI

from sluicegate import __version__
from sluicegate.server.api import Complaint
from sluicegate.server.routes import (
    channels,
    descriptions,
    drafts,
    health,
    holds,
    lineage,
    monitors,
    pipelines,
    runs,
    scripts,
    settings,
    tests,
    waivers,
)

_SUBJECTS = (
    settings,
    channels,
    drafts,
    pipelines,
    scripts,
    runs,
    health,
    holds,
    waivers,
    monitors,
    tests,
    descriptions,
    lineage,
)
ENDPOINTS = [endpoint for subject in _SUBJECTS for endpoint in subject.routes]


class Api(FastAPI):
    def __init__(self) -> None:
        # FastAPI's own documentation pages would load scripts from elsewhere.
        super().__init__(
            title="sluicegate",
            version=__version__,
            openapi_url="/api/openapi.json",
            docs_url=None,
            redoc_url=None,
        )
        for endpoint in ENDPOINTS:
            endpoint.add_to(self)

    def openapi(self) -> dict[str, Any]:
        """FastAPI describes the requests, and msgspec the answers."""
        spec = super().openapi()
        (complaint, *answers), records = msgspec.json.schema_components(
            [Complaint, *(endpoint.answer for endpoint in ENDPOINTS)],
            ref_template="#/components/schemas/{name}",
        )
        for endpoint, answer in zip(ENDPOINTS, answers, strict=True):
            spec["paths"][endpoint.path][endpoint.method.lower()]["responses"] = {
                "200": _response("It worked.", answer),
                "default": _response("It failed.", complaint),
            }
        for record in records.values():  # An answer spells out its defaults.
            record["required"] = list(record["properties"])
        requests = spec["components"]["schemas"].items()
        spec["components"] = {
            "schemas": {k: v for k, v in requests if "ValidationError" not in k} | records,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        }
        return spec | {"security": [{"token": []}]}


def _response(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


if __name__ == "__main__":
    print(json.dumps(Api().openapi(), indent=2))
