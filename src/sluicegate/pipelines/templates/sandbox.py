"""The Jinja of pipeline files: data can be read and filtered, and nothing on it can be called."""

import datetime
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.runtime import Context, LoopContext
from jinja2.utils import Namespace

from sluicegate.core.errors import SluiceError, UsageError, did_you_mean
from sluicegate.engines.base.relations import Relation
from sluicegate.pipelines.templates.values import (
    Identifier,
    RawSql,
    as_json,
    as_text,
    missing,
    plain,
)
from sluicegate.workspace.template_limits import OUT_OF_MEMORY, TIMER, BoundedSandbox

SINK = "the sink"
"""Names the function that each printed value goes through. No template can spell this name."""

_COMPARABLE = "as compared"

MAX_RANGE = 1_000_000
_PARTS = {
    datetime.date: ("year", "month", "day", "hour", "minute", "second"),
    Relation: ("database", "schema", "name"),
}


class BadTemplate(UsageError):
    """`line` counts from the template's own first line."""

    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


def is_template(value: object) -> bool:
    return isinstance(value, str) and bool(re.search(r"\{[{%]", value))


def _date(value: Any) -> datetime.date:
    if isinstance(value, datetime.date):
        return value
    text = as_text(value)
    return (datetime.datetime if ":" in text else datetime.date).fromisoformat(text)


def _comparable(value: Any) -> Any:
    """Convert dates to ISO text, which sorts the same, so `run.date == '2024-01-31'` can hold."""
    if isinstance(value, list | tuple):
        return list(map(_comparable, value))
    if isinstance(value, dict) and any(type(key) is datetime.date for key in value):
        return {_comparable(key): item for key, item in value.items()}
    return value.isoformat() if type(value) is datetime.date else value


@jinja2.pass_context
def _printed(context: Context, value: Any) -> Any:
    return context[SINK](plain(value))


class _Sandbox(BoundedSandbox):
    def __init__(self, *, autoescape: bool) -> None:
        super().__init__(
            undefined=jinja2.StrictUndefined,
            finalize=_printed,
            keep_trailing_newline=True,
            autoescape=autoescape,
        )
        self.policies["json.dumps_function"] = as_json
        self.policies["json.dumps_kwargs"] = {}
        self.filters |= {
            "add_days": lambda day, days: _date(day) + datetime.timedelta(days=days),
            "strftime": lambda day, pattern: _date(day).strftime(pattern),
            "identifier": lambda name: name if isinstance(name, Relation) else Identifier(name),
            _COMPARABLE: _comparable,
            "sql": lambda text: RawSql(as_text(text)),
        }

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, jinja2.Undefined):
            return obj  # So that one `default` covers a whole path.
        has_parts = (isinstance(obj, kind) and argument in parts for kind, parts in _PARTS.items())
        if isinstance(obj, LoopContext | Namespace) or any(has_parts):
            return super().getattr(obj, argument)
        try:
            return obj[argument]
        except (LookupError, TypeError):
            return missing(f"there is no '{argument}' here.{_instead(obj, str(argument))}")


def _instead(obj: Any, key: str) -> str:
    if hasattr(obj, key):
        return " `a.b` reads a key, never a method: use a filter, such as `| items` or `| upper`."
    if isinstance(obj, Mapping):
        keys = list(map(str, obj))
        return did_you_mean(key, keys) or f" It has: {', '.join(keys[:20]) or 'nothing'}."
    return " The value is null." if obj is None else ""


_TEXT, _HTML = _Sandbox(autoescape=False), _Sandbox(autoescape=True)


@contextmanager
def user_errors() -> Iterator[None]:
    """Turn whatever a template raises within the block into an error for its author."""
    try:
        yield
    except SluiceError:
        raise
    except jinja2.TemplateSyntaxError as error:
        problem = str(error.message).rstrip(".")
        raise BadTemplate(f"invalid template: {problem}.", error.lineno) from None
    except jinja2.UndefinedError as error:
        raise UsageError(re.sub(r"(?<![.?])$", ".", str(error))) from None
    except RecursionError:
        raise UsageError("this template nests too deeply, or a macro calls itself.") from None
    except MemoryError:
        raise UsageError(OUT_OF_MEMORY) from None
    except Exception as error:
        raise UsageError(f"this template fails: {str(error).rstrip('.')}.") from None


@lru_cache(maxsize=4096)
def parsed(source: str) -> nodes.Template:
    with user_errors():
        return _TEXT.parse(source)


def tokens_of(source: str) -> Iterator[tuple[str, int, int]]:
    """Yield the kind, start and end of each of a template's tokens."""
    source, end = source.replace("\r", " "), 0  # The lexer would give it back as \n.
    with user_errors():
        tokens = list(_TEXT.lex(source))
    for _, kind, text in tokens:
        start = source.index(text, end)  # It leaves out the space that a `-` strips.
        yield kind, start, (end := start + len(text))


@lru_cache(maxsize=4096)
def compiled(source: str, *, html: bool = False) -> jinja2.Template:
    environment = _HTML if html else _TEXT
    with user_errors():
        tree = environment.parse(source)
        _make_comparable(tree)
        tree.set_environment(environment).set_lineno(1)
        return environment.from_string(tree)


def _make_comparable(tree: nodes.Template) -> None:
    """Pass both sides of each comparison through `_comparable`: the sandbox has no hook."""
    for comparison in list(tree.find_all(nodes.Compare)):
        sides: list[nodes.Compare | nodes.Operand] = [comparison, *comparison.ops]
        for side in sides:
            side.expr = nodes.Filter(side.expr, _COMPARABLE, [], [], None, None)


def render(source: str, names: Mapping[str, Any], *, html: bool = False) -> str:
    with user_errors(), TIMER:
        return compiled(source, html=html).render({"range": _range, **names})


def _range(*bounds: int) -> range:
    if len(numbers := range(*bounds)) > MAX_RANGE:
        raise UsageError(f"this `range` has over {MAX_RANGE:,} numbers. Do the work in SQL.")
    return numbers


def is_one_value(source: str) -> bool:
    """Whether the template is exactly one `{{ }}`."""
    match parsed(source.strip()).body:
        case [nodes.Output(nodes=[only])]:
            return not isinstance(only, nodes.TemplateData)
    return False


def as_template(expression: str) -> str:
    """Return an `if` or `for_each` expression as a template, adding braces if it has none."""
    has_braces = expression.lstrip().startswith(("{{", "{%"))
    template = expression if has_braces else f"{{{{ {expression} }}}}"
    if not is_one_value(template):
        raise UsageError("must be one expression, such as `steps.count.value > 0`.")
    return template
