"""What can be told about a template without rendering it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from jinja2 import meta, nodes

from sluicegate.core.errors import UsageError
from sluicegate.pipelines.templates.sandbox import is_template, parsed, tokens_of, user_errors
from sluicegate.pipelines.templates.slots import Slots


class Read(NamedTuple):
    """A name and the keys after it, such as `steps.count.value`."""

    path: tuple[str, ...]
    guarded: bool
    """Whether it is given a `default`, or asked whether it is `defined`."""


@lru_cache(maxsize=4096)
def reads_of(template: str) -> tuple[Read, ...]:
    tree = parsed(template)
    with user_errors():
        outside = meta.find_undeclared_variables(tree)
    # Jinja counts a name that is set in only one branch as one from outside.
    outside -= {name.name for name in tree.find_all(nodes.Name) if name.ctx == "store"}
    return tuple(read for read in _reads(tree, guarded=False) if read.path[0] in outside)


def _reads(node: nodes.Node, *, guarded: bool) -> Iterator[Read]:
    if path := _path(node):
        yield Read(path, guarded)
        return
    guards = isinstance(node, nodes.Filter | nodes.Test) and node.name in _GUARDS
    for child in node.iter_child_nodes():
        yield from _reads(child, guarded=guards)


_DEFAULTS = ("default", "d")
_GUARDS = (*_DEFAULTS, "defined", "undefined")


def _path(node: nodes.Node) -> tuple[str, ...]:
    match node:
        case nodes.Name(name=name):
            return (name,)
        case (
            nodes.Getattr(node=inner, attr=key)
            | nodes.Getitem(node=inner, arg=nodes.Const(value=str(key)))
        ) if before := _path(inner):
            return (*before, key)
    return ()


def with_key_renamed(template: str, within: tuple[str, ...], old: str, new: str) -> str:
    """Return the template with each read of the key `old`, however it is spelled, as one of `new`.

    `within` is the path to its mapping, or to a list of them. A word or string that spells `old`
    is such a read if changing it leaves the template one fewer.
    """

    def count(text: str) -> int:
        outside = {read.path[0] for read in reads_of(text)}
        found = map(_key_read, parsed(text).find_all((nodes.Getattr, nodes.Getitem, nodes.Call)))
        is_there = within[0] in outside or (within[0] == "vars" and "var" in outside)
        return sum(path == (*within, old) for path in found) * is_there

    for kind, start, end in reversed(list(tokens_of(template))):
        quotes = kind == "string"
        if kind in ("name", "string") and template[start + quotes : end - quotes] == old:
            before, after = template[:start], template[end:]
            if new.isidentifier():
                changed = template[: start + quotes] + new + template[end - quotes :]
            elif quotes:
                changed = before + repr(new) + after
            else:
                changed = f"{before.rstrip().removesuffix('.')}[{new!r}]{after}"
            with suppress(UsageError):  # It was a keyword.
                template = changed if count(changed) < count(template) else template
    return template


def _key_read(node: nodes.Node) -> tuple[str, ...]:
    """Like `_path`, but it also sees through `var('x')`, `.get('x')` and the `[0]` of a list."""
    match node:
        case nodes.Call(node=nodes.Name(name="var"), args=[nodes.Const(value=str(key)), *_]):
            return ("vars", key)
        case (
            nodes.Call(
                node=nodes.Getattr(node=inner, attr="get"), args=[nodes.Const(value=key), *_]
            )
            | nodes.Getattr(node=inner, attr=key)
            | nodes.Getitem(node=inner, arg=nodes.Const(value=key))
        ) if before := _key_read(inner):
            return (*before, key) if isinstance(key, str) else before
    return _path(node)


def may_read_any_key(template: str, within: tuple[str, ...]) -> bool:
    """Whether a template does more with the mapping at `within` than read keys that it spells out.

    It may give it another name, pass it to a filter, loop over it or index it by a value.
    """

    def holds_it(path: tuple[str, ...]) -> bool:
        path = ("vars",) if path == ("var",) else path
        return bool(path) and path == within[: len(path)]

    def escapes(node: nodes.Node) -> bool:
        if path := _key_read(node):
            calls = (c for c in (node, *node.find_all(nodes.Call)) if isinstance(c, nodes.Call))
            defaults = (arg for call in calls for arg in (*call.args, *call.kwargs))
            return holds_it(path) or any(map(escapes, defaults))
        match node:
            case nodes.Call(node=nodes.Getattr(node=owner)) if holds_it(_key_read(owner)):
                return True  # A method, such as `items()`, and not a key.
        return any(map(escapes, node.iter_child_nodes()))

    return escapes(parsed(template))


def gives_sql(template: str) -> bool:
    """Whether a template may give SQL or a name, and not only literals."""
    return spells(template, "sql") or spells(template, "identifier")


def is_only(template: str, path: tuple[str, ...]) -> bool:
    """Whether a template's one expression is the read of `path`, with nothing done to it."""
    output = parsed(template).find(nodes.Output)
    return output is not None and path in map(_key_read, output.nodes)


def variables_given_whole(template: str) -> set[str]:
    """Return the variables that a template puts out as they are, with a default or without."""
    outputs = (each for output in parsed(template).find_all(nodes.Output) for each in output.nodes)
    values = (
        each.node
        if isinstance(each, nodes.Filter) and each.name in _DEFAULTS and each.node
        else each
        for each in outputs
    )
    return {path[1] for path in map(_key_read, values) if len(path) == 2 and path[0] == "vars"}


def fallbacks_of(template: str) -> set[str]:
    """Return the texts that a template gives if a variable is not set."""
    tree = parsed(template)
    calls = (c for c in tree.find_all(nodes.Call) if _path(c.node) in (("env_var",), ("var",)))
    given = [
        *(each for call in calls for each in (*call.args[1:], *(k.value for k in call.kwargs))),
        *(each for f in tree.find_all(nodes.Filter) if f.name in _DEFAULTS for each in f.args[:1]),
    ]
    return {str(each.value) for each in given if isinstance(each, nodes.Const) and each.value}


def spells(template: str, word: str) -> bool:
    """Whether a name or a string within a template's tags is that word."""
    named = (each for each in tokens_of(template) if each[0] in ("name", "string"))
    return any(template[start:end].strip("'\"") == word for _, start, end in named)


def blanked(text: str) -> str:
    """Return a text of the same length, with a name for each `{{ }}`, and space for each tag."""
    if not is_template(text):
        return text
    kept = [" "] * len(text)
    for kind, start, end in tokens_of(text):
        if kind == "data":
            kept[start:end] = text[start:end]
        elif kind == "variable_begin":
            kept[start] = "_"
    return "".join(kept)


def sketches(template: str, slots: Slots) -> set[str]:
    """The text with a marker for each value: once by every first branch, once by every last."""

    def sketch(body: Iterable[nodes.Node], first: bool) -> Iterator[str]:
        for node in body:
            match node:
                case nodes.TemplateData(data=text):
                    yield text
                case nodes.Output(nodes=inner) | nodes.For(body=inner):
                    yield from sketch(inner, first)
                case nodes.If():
                    yield from sketch(node.body if first else node.else_, first)
                case nodes.Filter(name="sql"):
                    yield " "
                case nodes.Expr():
                    yield slots.mark(None)

    return {"".join(sketch(parsed(template).body, first)) for first in (True, False)}
