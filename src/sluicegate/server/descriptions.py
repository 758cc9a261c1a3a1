"""Descriptions, which dbt projects write in Markdown, as HTML that is safe to put in a page.

Mask a description first: rendering would spell a secret in another way.
"""

from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

_SCHEMES = ("http://", "https://", "mailto:")
_TOP_HEADING = 3
"""The page has the first two levels."""


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        return url.lower().startswith(_SCHEMES)


# Raw HTML stays text. An image becomes a link, so that a page fetches nothing from elsewhere.
_MARKDOWN = _Markdown("js-default", {"html": False}).disable("image")


@lru_cache(maxsize=4096)
def as_html(description: str) -> str:
    tokens = _MARKDOWN.parse(description)
    for token in tokens:
        token.attrs.pop("style", None)  # A table's alignment, which the app's policy forbids.
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + _TOP_HEADING - 1, 6)}"
    return str(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


@lru_cache(maxsize=4096)
def first_line(description: str) -> str:
    """Return the words of a description's first line, without their markup."""
    tokens = _MARKDOWN.parse(description.strip().partition("\n")[0])
    words: list[Token] = [child for token in tokens for child in token.children or ()]
    return "".join(word.content for word in words)
