import pytest

from sluicegate.server.descriptions import as_html, first_line


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("**Net** of `tax`", "<p><strong>Net</strong> of <code>tax</code></p>"),
        ("# Grain", "<h3>Grain</h3>"),
        ("[docs](https://example.com/a)", '<p><a href="https://example.com/a">docs</a></p>'),
        (
            "![map](https://example.com/m.png)",
            '<p>!<a href="https://example.com/m.png">map</a></p>',
        ),
        ("<b onclick=x>hi</b>", "<p>&lt;b onclick=x&gt;hi&lt;/b&gt;</p>"),
    ],
)
def test_markdown_is_rendered_and_html_stays_text(written, shown):
    assert as_html(written).strip() == shown


@pytest.mark.parametrize(
    "address", ["javascript:alert(1)", "JaVa&#83;cript:x", "data:image/png;base64,AA", "/api/x"]
)
def test_only_web_and_mail_addresses_become_links(address):
    assert "<a" not in as_html(f"[a]({address}) <{address}> [b]\n\n[b]: {address}")


def test_a_table_has_no_inline_style():
    assert "<th>a</th>" in as_html("| a |\n|--:|\n| 1 |")


def test_a_summary_is_the_words_of_the_first_line():
    assert (
        first_line("\n## One *row* per [order](https://example.com)\nMore.") == "One row per order"
    )


def test_a_secret_is_masked_before_markdown_could_respell_it(serve, duck_shop):
    described = "models: [{name: a, description: 'Key k<*9f2*x', columns: [{name: id}]}]"
    duck_shop.write({"models/a.sql": "select 1 as id", "models/a.yml": described})
    duck_shop.sluice("secret set key", input="k<*9f2*x\n")
    client = serve(duck_shop.root)
    for path in ("/tables/model.shop.a/descriptions", "/health"):
        answer = str(client.call(f"GET {path}"))
        assert "Key" in answer and "9f2" not in answer
