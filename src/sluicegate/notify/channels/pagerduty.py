"""PagerDuty, through its Events API v2."""

import hashlib
import json
from typing import Annotated

from sluicegate.core.http import check_url, post_json
from sluicegate.notify.channel import Channel
from sluicegate.notify.message import Message, fitted
from sluicegate.workspace.declarations import about
from sluicegate.workspace.folder import Workspace

MAX_BYTES = 500_000
MAX_SUMMARY = 1024

_SEVERITIES = {"info": "info", "warn": "warning", "error": "error"}


class PagerDuty(Channel, kw_only=True):
    is_pager = True

    routing_key: Annotated[str, about("The key of an Events API v2 integration.", "secret")]
    url: Annotated[str, about("In the EU: https://events.eu.pagerduty.com/v2/enqueue.")] = (
        "https://events.pagerduty.com/v2/enqueue"
    )

    def __post_init__(self) -> None:
        check_url(self.url)

    def deliver(self, message: Message, workspace: Workspace) -> str:
        """Every event has a `dedup_key`, so that trying again pages nobody twice."""
        digest = hashlib.sha256(ascii((message.title, message.prose)).encode()).hexdigest()
        for key, alert in (message.alerts or {f"sluice/{digest}": message}).items():
            post_json(self.url, self._event(key, alert, workspace.root.name or "sluice"))
        return "PagerDuty"

    def _event(self, key: str, alert: Message | None, source: str) -> str:
        event = {"routing_key": self.routing_key, "dedup_key": key}
        if alert is None:
            return json.dumps(event | {"event_action": "resolve"})
        payload = {
            "summary": alert.headline(MAX_SUMMARY) or "sluice",
            "source": source,
            "severity": _SEVERITIES[alert.severity],
        }
        links = [{"href": alert.url, "text": "Open in sluice"}] if alert.url else []

        def trigger(text: str) -> str:
            whole = {**payload, "custom_details": {"message": text}}
            return json.dumps(
                {**event, "event_action": "trigger", "payload": whole, "links": links}
            )

        return fitted(alert.prose, trigger, MAX_BYTES)


CHANNEL = PagerDuty
