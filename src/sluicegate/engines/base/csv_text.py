"""A CSV file as columns of text, for engines whose own readers confuse NULL and empty text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sluicegate.core.errors import QueryError
from sluicegate.engines.base.relations import quoted


class CsvText:
    """The columns are c0, c1 and so on. If `numbered`, each row starts with its `line`."""

    def __init__(self, path: Path, width: int, header: bool, *, numbered: bool = False) -> None:
        cells = [f"c{n}" for n in range(width)]
        self.columns = ["line", *cells] if numbered else cells
        self._select = (
            f"select {f'row_number() over () + {int(header)} as line, ' * numbered}*"
            f" from read_csv({_text(path)}, columns = {dict.fromkeys(cells, 'varchar')},"
            f" auto_detect = false, delim = ',', header = {header}, quote = '\"',"
            " escape = '\"', allow_quoted_nulls = false, max_line_size = 33554432)"
        )

    def chunks(self, size: int) -> Iterator[list[tuple[Any, ...]]]:
        with _result(self._select) as result:
            while rows := result.fetchmany(size):
                yield rows

    def write(self, path: Path, options: str) -> None:
        """`options` are those of DuckDB's COPY."""
        with _result(f"copy ({self._select}) to {_text(path)} ({options})"):
            pass


@contextmanager
def _result(sql: str) -> Iterator[Any]:
    import duckdb

    try:
        with duckdb.connect() as reader:
            yield reader.execute(sql)
    except duckdb.Error as error:
        raise QueryError(str(error)) from None


def _text(value: object) -> str:
    return quoted(str(value), "'")
