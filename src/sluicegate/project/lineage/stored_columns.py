"""How the columns of a node's relation differ from those of its query."""

from dataclasses import replace

from sluicegate.project.lineage.hooks import Hook
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.sql.lineage.tracer import Traced
from sluicegate.sql.lineage.trails import ALL, Columns, Edge, Rest, Trail, checksum, combined

INPUT = "_sluice_input"
_CUSTOM = "it has a custom materialization"


def either(first: Traced, later: Traced) -> Traced:
    """Return what an incremental model has, which gets rows from its first and its later builds."""

    def merged(one: Trail, other: Trail | None) -> Trail:
        return one if other in (None, one) else combined([one, other or one])

    ours, theirs = first.columns, later.columns
    listed = [(name, merged(trail, theirs.column(name))) for name, trail in ours.listed]
    added = [each for each in theirs.listed if each[0] and each[0] not in ours.named]
    columns = Columns(
        [*listed, *added],
        [*dict.fromkeys([*ours.rests, *theirs.rests])],
        merged(ours.rows, theirs.rows),
        caveat=ours.caveat or theirs.caveat,
    )
    return Traced(columns, [*first.missing, *later.missing], [*first.items, *later.items])


def columns_of_seed(seed: Node, manifest: Manifest) -> list[str]:
    from sluicegate.ingest.seeds import seed_columns

    path, options = manifest.file_of(seed), seed.sluice.get("read") or {}
    return seed_columns(manifest.engine, path, seed.place.file, seed.config, options)


def snapshot_query(snapshot: Node) -> str:
    """Return a query of INPUT that has the snapshot's columns, each made of the same ones."""
    config = snapshot.config
    keys, checked = _listed(config.get("unique_key")), config.get("check_cols")
    when = config.get("updated_at") or "null"
    values = {
        "dbt_scd_id": f"concat({', '.join([*keys, when])})",
        **dict.fromkeys(["dbt_updated_at", "dbt_valid_from", "dbt_valid_to"], f"max({when})"),
        **({"dbt_is_deleted": "false"} if config.get("hard_deletes") == "new_record" else {}),
    }
    renamed = config.get("snapshot_meta_column_names") or {}
    added = ", ".join(f"{value} as {renamed.get(name) or name}" for name, value in values.items())
    is_checked = config.get("strategy") == "check"
    compared = [*keys, when, *(_listed(checked) if is_checked and checked != "all" else ())]
    distinct = "distinct " if is_checked and checked == "all" else ""
    return f"select {distinct}*, {added} from {INPUT} where concat({', '.join(compared)}) <> ''"


def _listed(value: object) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each]


def as_stored(columns: Columns, node: Node, hooks: list[Hook], *, is_custom: bool) -> Columns:
    """`hooks` may change the node's table. So may its materialization, if that `is_custom`."""
    if hooks and node.resource_type == "seed":
        return replace(columns, caveat="a hook adds it")
    if doubts := [*(_written_by(hook, node) for hook in hooks), *[Trail.lost(_CUSTOM)] * is_custom]:
        lost = combined(doubts)
        listed = [(name, combined([trail, lost])) for name, trail in columns.listed]
        rests = [*columns.rests, Rest(trail=lost)]
        return Columns(listed, rests, combined([columns.rows, lost.filtering()]))
    if node.contract["enforced"]:
        order = {name.lower(): at for at, name in enumerate(node.columns)}
        ordered = sorted(columns.listed, key=lambda each: order.get(each[0], len(order)))
        columns = replace(columns, listed=ordered)
    appends = node.is_incremental and node.config.get("on_schema_change") == "append_new_columns"
    if appends or node.resource_type == "snapshot":
        return replace(columns, caveat=f"{node.name} keeps it from an earlier build")
    return columns


def _written_by(hook: Hook, node: Node) -> Trail:
    doubt = f"a hook of {hook.owner.shown_name} may change its table"
    edges = {*Trail.lost(doubt).edges}
    if hook.owner.is_built and hook.owner is not node:
        edges.add(Edge(hook.owner.unique_id, ALL, doubt=doubt))
    return Trail(frozenset(edges), checksum(hook.sql or ""))
