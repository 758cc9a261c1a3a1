"""The rules of incidents, on a small graph and with no warehouse."""

import random
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from sluicegate.history.incidents import Signal, find_incidents, save_incidents
from sluicegate.history.store import History
from sluicegate.observability.incidents import actions
from sluicegate.observability.incidents.messages import account, headline
from sluicegate.observability.incidents.register import Register
from sluicegate.observability.incidents.routing import notify
from sluicegate.workspace.folder import Workspace

PARENTS = {"raw": [], "other": [], "staged": ["raw"], "twin": ["raw"], "mart": ["staged", "other"]}
ABOVE = PARENTS | {"mart": ["staged", "other", "raw"]}
SETTINGS = """
channels: {ops: {type: outbox}, pager: {type: outbox}}
incidents: {routes: [{to: ops}, {to: pager, severity: error}]}
"""


def id_of(name):
    return f"model.shop.{name}"


class Team:
    """Runs checks, each written as `table kind`, and keeps the messages."""

    def __init__(self, workspace, history):
        self.workspace, self.history = workspace, history
        self.moment, self.heard = datetime(2025, 3, 3, tzinfo=UTC), []
        node = SimpleNamespace(is_refable=True, resource_type="model")
        self.manifest = SimpleNamespace(
            nodes=dict.fromkeys(map(id_of, PARENTS), node),
            packages={},
            parents={id_of(name): list(map(id_of, above)) for name, above in PARENTS.items()},
            children={id_of(p): [id_of(c) for c in PARENTS if p in PARENTS[c]] for p in PARENTS},
        )

    def run(self, *fails, passes=(), hours=1, **fields):
        """Return the titles that ops hears."""
        self.moment += timedelta(hours=hours)
        signals, start = [self.signal(check, **fields) for check in fails], len(self.heard)
        checked = {self.signal(check).key for check in (*fails, *passes)}
        with self.history.transaction():
            register = Register(self.history, self.manifest, self.moment)
            register.update(checked, signals)
            save_incidents(self.history, register.incidents)
        notify(self.history, self.workspace, lambda _: None, self.moment, self.send)
        return [message.title for channel, message in self.heard[start:] if channel == "ops"]

    def send(self, channel, message):
        self.heard.append((channel, message))

    def signal(self, check, **fields):
        name, word = check.split()
        kind = "test" if word in ("unique", "warning") else word
        severity = "warn" if word in ("anomaly", "stale", "warning") else "error"
        about = {"node_id": id_of(name), "node": name, "kind": kind, "severity": severity}
        return Signal(
            key=f"{word}:{id_of(name)}", message=check, since=self.moment, **about | fields
        )

    def mute(self, id):
        actions.mute(self.history, id, self.moment + timedelta(days=30))

    @property
    def open(self):
        return find_incidents(self.history, only_open=True)


@pytest.fixture
def team(tmp_path):
    (tmp_path / "sluice.yml").write_text(SETTINGS)
    workspace = Workspace.open(tmp_path, {})
    with History(workspace, "dev") as history, history.unsynced():
        yield Team(workspace, history)


def test_a_check_that_passed_since_an_incident_began_finds_a_new_fault(team):
    team.run("mart test", passes=["raw test"])
    assert team.run("raw test") == ["Incident 2: raw fails a test"]


def test_a_build_that_fails_later_is_not_the_cause(team):
    team.run("mart test")
    assert team.run("staged failed") == ["Incident 2: staged failed"]


@pytest.mark.parametrize(("hours", "id"), [(-24, 1), (24, 2)])
def test_an_anomaly_is_the_cause_only_if_its_bucket_began_before(team, hours, id):
    team.run("mart test")
    began = team.moment + timedelta(hours=hours)
    assert team.run("raw anomaly", hours=48, began=began) == [f"Incident {id}: raw has an anomaly"]


def test_an_old_fault_is_not_the_cause_of_a_new_one(team):
    team.run("raw test")
    assert team.run("staged test", hours=72) == []
    assert team.run("twin test") == ["Incident 2: twin fails a test"]


def test_what_outlasts_its_cause_is_an_incident_of_its_own(team):
    team.run("raw test", "staged held", "staged test")
    assert team.run(passes=["raw test"], hours=100) == [
        "Incident 1 is resolved: raw",
        "Incident 2: staged is held",
    ]


def test_an_anomaly_outlasts_its_cause_only_if_it_is_seen_again(team):
    team.run("raw anomaly", "staged anomaly", "twin anomaly")
    assert team.run("twin anomaly", passes=["raw anomaly"]) == [
        "Incident 1 is resolved: raw",
        "Incident 2: twin has an anomaly",
    ]


def test_a_warning_does_not_keep_an_error_open(team):
    team.run("raw test", "raw warning")
    assert team.run(passes=["raw test"])[0] == "Incident 1 is resolved: raw"


def test_those_who_were_told_hear_once_of_each_change_of_severity(team):
    team.run("raw anomaly")
    assert team.run("staged held") == ["Incident 1: raw has an anomaly, and staged is held"]
    assert team.run("staged held") == []
    assert team.run(passes=["staged held"]) == []
    team.run("raw anomaly")
    assert [(channel, message.text.splitlines()[0]) for channel, message in team.heard[1:]] == [
        ("ops", "It was a warning, and is now an error."),
        ("pager", "It was a warning, and is now an error."),
        ("ops", "It was an error, and is now a warning."),
        ("pager", "It was an error, and is now a warning."),
    ]


def test_another_error_on_the_same_table_is_told(team):
    team.run("raw test")
    assert team.run("raw test", "raw unique") == ["Incident 1: raw fails a test"]


@pytest.mark.parametrize(("first", "then"), [("held", "is held"), ("anomaly", "has an anomaly")])
def test_lateness_retitles_nothing_until_it_is_all_that_is_left(team, first, then):
    team.run(f"staged {first}")
    assert team.run("staged stale") == [] and team.open[0].title == f"staged {then}"
    assert team.run("staged stale", passes=[f"staged {first}"]) == ["Incident 1: staged is late"]


def test_a_table_that_is_found_late_does_not_take_over_a_hold_below_it(team):
    team.run("staged held", "staged unique")
    assert team.run("raw stale") == ["Incident 2: raw is late"]
    assert sorted(each.title for each in team.open) == ["raw is late", "staged is held"]


def test_a_merged_incident_is_not_said_to_have_ended(team):
    team.run("staged held", "twin held")
    team.run("raw test")
    (merged,) = (each for each in find_incidents(team.history) if each.state == "merged")
    assert headline(merged) == "Incident 2: twin is held"
    assert "ended" not in account(merged) and "part of incident 1" in account(merged)


def test_another_kind_of_trouble_is_told_once_and_ends_a_mute(team):
    team.run("raw anomaly", topics=["nulls"])
    team.mute(1)
    assert len(team.run("raw anomaly", topics=["nulls", "volume"])) == 1
    assert team.heard[-1][1].text.startswith("More is wrong with raw.")
    assert team.run("raw anomaly", "staged anomaly", topics=["values"]) == []
    assert team.run("raw anomaly", topics=["volume"]) == []
    assert len(team.run("raw stale", topics=["stale"])) == 1


def test_a_model_that_breaks_below_bad_data_is_a_new_fault(team):
    team.run("raw test")
    team.mute(1)
    assert team.run("mart failed") == ["Incident 2: mart failed"]


def test_a_look_at_the_past_ends_nothing(team):
    team.run("raw stale")
    assert team.run(passes=["raw stale"], hours=-240) == [] and team.open


@pytest.mark.parametrize(("days", "word"), [(2, "(recovered)"), (7, "may not have recovered")])
def test_an_anomaly_that_became_normal_is_not_said_to_have_recovered(team, days, word):
    team.run("raw anomaly")
    team.run(passes=["raw anomaly"], hours=24 * days)
    assert word in team.heard[-1][1].text


def test_a_mute_ends_with_its_incident(team):
    team.run("raw test")
    team.mute(1)
    assert team.run(passes=["raw test"]) == ["Incident 1 is resolved: raw"]
    assert team.run("raw test") == ["Incident 2: raw fails a test"]


@pytest.mark.parametrize("worse", ["staged failed", "mart test", "raw anomaly"])
def test_a_mute_covers_neither_a_graver_fault_nor_another_cause(team, worse):
    team.run("staged anomaly")
    team.mute(1)
    assert team.run("mart anomaly") == []
    assert len(team.run(worse)) == 1 and team.open[0].status == "open"


def test_an_acknowledged_warning_that_becomes_an_error_reaches_the_pager(team):
    team.run("raw anomaly")
    actions.acknowledge(team.history, 1)
    team.run("staged failed")
    assert team.heard[-1][0] == "pager"


def test_a_quiet_time_covers_no_graver_fault(team):
    team.run("raw anomaly")
    team.run(passes=["raw anomaly"])
    assert team.run("raw anomaly", quiet_hours=24) == []
    assert team.run(passes=["raw anomaly"]) == []
    assert team.run("raw test", quiet_hours=24) == ["Incident 3: raw fails a test"]


@pytest.mark.parametrize("seed", range(10))
def test_random_faults_recoveries_and_mutes(team, seed):
    chance, wrong = random.Random(seed), set()
    checks = [f"{name} {kind}" for name in PARENTS for kind in ("anomaly", "test", "failed")]

    def look(hours=1):
        return team.run(*sorted(wrong), passes=set(checks) - wrong, hours=hours)

    for _ in range(40):
        if team.open and chance.random() < 0.3:
            team.mute(chance.choice(team.open).id)
        check = chance.choice(sorted(wrong) if wrong and chance.random() < 0.4 else checks)
        name, before = check.split()[0], {each.id: each for each in team.open}
        is_news = not any(each.split()[0] in (name, *ABOVE[name]) for each in wrong)
        wrong ^= {check}
        titles = look(chance.choice([1, 1, 30]))
        if is_news:
            (new,) = (each for each in team.open if each.id not in before)
            assert new.cause == name and titles == [f"Incident {new.id}: {new.title}"]
        assert sorted(s.message for each in team.open for s in each.standing) == sorted(wrong)
        for incident in team.open:
            assert incident.signals[0].message in wrong
            if (was := before.get(incident.id)) and was.severity == "warn" != incident.severity:
                assert incident.status == "open" and "pager" in incident.told
                assert f"Incident {incident.id}: {incident.title}" in titles
        assert look() == []
    wrong.clear()
    look()
    assert team.open == []
    for incident in find_incidents(team.history):
        about = [
            message.text
            for channel, message in team.heard
            if channel == "ops"
            and incident.id in message.data.get("incidents", [message.data.get("incident")])
        ]
        assert len(about) >= 2 and incident.resolution == "recovered"
