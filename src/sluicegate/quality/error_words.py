"""Take all that may be a value out of a warehouse's error.

A value may stand anywhere in an error, in quotes or not, so it cannot be searched for. What is kept
is the words of the query, and those that errors are made of.
"""

import re
from collections.abc import Callable

_WORDS = """
    a according aggregate allowed already ambiguous an and any appear argument arguments array at
    be because been bigint binder bindings bool boolean by byte call can can't cancel canceled
    canceling candidate candidates cannot cast casting casts catalog character check clause column
    columns compare compilation condition conflict constraint contain contains conversion convert
    could data database date deadlock decimal denied destination detail detected did disk division
    do does double duplicate due end error exceeded exist exists expected explicit expression failed
    failing field float for foreign format found from function given group has have hint identifier
    in input insufficient int int8 int16 int32 int64 integer interval into invalid is it json key
    large length limit line lock long malformed match matches mean meant memory might more must name
    near need no not not-null null number numeric object of on one only operator or out overflow
    parse parser perhaps permission position precision present primary privileges query range
    recognized reference referenced relation returned row rows scale schema source specifier
    statement string subquery syntax table text than the there time timeout timestamp to token too
    transaction type types unexpected unique unknown used uuid value values varchar varying view
    violated violates was when which with without you zero zone
"""
_OF_ERRORS = frozenset(_WORDS.split())
_MARKS = "\"'`()[]{}<>,.:;!?=^"
_WORD = re.compile(rf"[^\s{re.escape(_MARKS)}]+(?:['.:][^\s{re.escape(_MARKS)}]+)*")
_SEVERAL = re.compile(r"…(?:\W*…)+")
_QUOTED = re.compile(r"""(?<!\w)(['"`]).+?\1(?!\w)""", re.DOTALL)
IsSafe = Callable[[str], bool]


def without_values(message: str, sql: str, is_safe: IsSafe) -> str:
    """Return `message` with `…` for each run of other words. Only safe words of the SQL count."""
    of_query = {*_WORD.findall(sql.lower()), *re.findall(r"\w+", sql.lower())}

    def kept(found: re.Match[str]) -> str:
        word, is_quoted = found[0].lower(), message.endswith((*"\"'`(",), 0, found.start())
        is_kept = (word in of_query and is_safe(word)) or (word in _OF_ERRORS and not is_quoted)
        return found[0] if is_kept else "…"

    return _SEVERAL.sub("…", _WORD.sub(kept, message))


def without_quoted_values(message: str, is_safe: IsSafe) -> str:
    """Return a message of sluice's own, which has names and SQL in quotes, with only safe ones."""
    return _QUOTED.sub(lambda it: it[0] if is_safe(it[0]) else f"{it[1]}…{it[1]}", message)
