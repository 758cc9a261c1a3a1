"""What a release or a discard does to the hold's incident."""

import json

from support.troubled import have_a_bad_day, hold_two_days


def of_orders(shop):
    incidents = json.loads(shop.sluice("incidents --all --json"))
    (found,) = (each for each in incidents if each["cause"] == "orders")
    return found


def test_a_discard_resolves_the_incident_and_says_why(duck_shop):
    assert "is resolved" in have_a_bad_day(duck_shop).sluice("discard orders --reason Bogus")
    incident = of_orders(duck_shop)
    assert (incident["resolution"], incident["note"]) == ("discarded", "Discarded: Bogus")


def test_a_release_is_no_recovery(duck_shop):
    have_a_bad_day(duck_shop).sluice("release orders --reason Real")
    incident = of_orders(duck_shop)
    assert (incident["resolution"], incident["note"]) == ("released", "Released: Real")


def test_a_table_stays_held_while_another_batch_waits(duck_shop):
    hold_two_days(duck_shop).sluice("discard orders")
    incident = of_orders(duck_shop)
    (standing,) = (each for each in incident["signals"] if not each["ended_at"])
    (table,) = (name for name in duck_shop.tables() if name.startswith("_sluice_held"))
    assert incident["title"] == "orders is held" and table in standing["message"]


def test_a_failure_that_readers_see_outlasts_a_discard(duck_shop):
    tested = "models: [{name: orders, columns: [{name: id, data_tests: [not_null]}]}]"
    duck_shop.write({"models/orders.sql": "select * from main.raw", "models/s.yml": tested})
    duck_shop.sql("create table raw as select 1 as id")
    duck_shop.sluice("build")
    duck_shop.sql("insert into raw values (null)")
    duck_shop.sluice("build", exit=1)
    assert "readers still see" in duck_shop.sluice("discard orders")
    incident = of_orders(duck_shop)
    assert (incident["status"], incident["title"]) == ("open", "orders fails a test")
