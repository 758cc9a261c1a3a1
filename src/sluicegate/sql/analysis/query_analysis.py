"""All that is read from a model's SQL, in one parse. Reuse, lineage, checks and advice share it."""

import zlib
from typing import Any

import msgspec

from sluicegate.sql.analysis.footprint import Footprint
from sluicegate.sql.lineage.outline import Query


class QueryAnalysis(msgspec.Struct, frozen=True, array_like=True):
    """Its parts stay packed until they are asked for, since most commands want only one."""

    packed_footprint: bytes
    packed_outline: bytes
    packed_spellings: bytes

    @property
    def footprint(self) -> Footprint:
        footprint: Footprint = _unpacked(self.packed_footprint, Footprint)
        return footprint

    @property
    def outline(self) -> Query:
        outline: Query = _unpacked(self.packed_outline, Query)
        return outline

    @property
    def spellings(self) -> list[tuple[str, bool]]:
        """Each alias that is not plain lower case, and whether it is quoted."""
        spellings: list[tuple[str, bool]] = _unpacked(self.packed_spellings, list[tuple[str, bool]])
        return spellings


def _unpacked(packed: bytes, kind: Any) -> Any:
    return msgspec.msgpack.decode(zlib.decompress(packed), type=kind)


def analyse(sql: str, dialect: str) -> QueryAnalysis:
    from sluicegate.sql.analysis.footprint_reader import read_footprint
    from sluicegate.sql.lineage.reader import read_outline, read_spellings

    parts = (read(sql, dialect) for read in (read_footprint, read_outline, read_spellings))
    return QueryAnalysis(*(zlib.compress(msgspec.msgpack.encode(part)) for part in parts))
