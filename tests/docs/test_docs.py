"""The manual is run, and kept in step with the code."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sluicegate.cli.reference import reference_page

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_tutorial_works_as_written(tmp_path):
    blocks = re.findall(
        r"(?:as `(\S+)`:\n\n)?```(\w+)\n(.*?)```", text("docs/tutorial.md"), re.DOTALL
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    here, said = tmp_path, ""
    for file, language, body in blocks:
        if file:
            (here / file).parent.mkdir(exist_ok=True)
            (here / file).write_text(body, encoding="utf-8")
        elif language == "text":
            assert body.strip() in said
        else:
            said = ""
            for line in body.splitlines():
                done = subprocess.run(
                    line,
                    shell=True,
                    cwd=here,
                    env=os.environ | {"PATH": path},
                    capture_output=True,
                    text=True,
                )
                said += done.stdout
                assert done.returncode == int("# fails" in line), done.stdout + done.stderr
                here = here / line[3:] if line.startswith("cd ") else here
    assert "cofee" in next((here / "outbox").glob("*.eml")).read_text()


def test_the_pull_request_recipe_builds_only_what_changed_and_opens_no_incident(pg_shop):
    outputs = {"dev": pg_shop.output, "ci": pg_shop.output | {"schema": "pr_{{ env_var('PR') }}"}}
    pg_shop.write(
        {
            "profiles.yml": repr({"shop": {"target": "dev", "outputs": outputs}}),
            "models/base.sql": "select 1 as id",
            "models/edited.sql": "select id, 1250 as revenue from {{ ref('base') }}",
            "models/child.sql": "select nullif(id, 2) as id from {{ ref('edited') }}",
            "models/schema.yml": """
                models: [{name: child, columns: [{name: id, data_tests: [not_null]}]}]
            """,
        }
    )
    pg_shop.sluice("build --target-path production")
    recipe = re.search(r"^sluice (build --target ci .*)", text("docs/production.md"), re.MULTILINE)
    pg_shop.write({"models/edited.sql": "select id, 125000 as revenue from {{ ref('base') }}"})
    pg_shop.sluice(recipe[1], env={"PR": "7"})
    assert "sum 1,250 -> 125,000 (100x)" in (pg_shop.root / "summary.md").read_text()
    pg_shop.write({"models/edited.sql": "select id + 1 as id from {{ ref('base') }}"})
    pg_shop.sluice(recipe[1], env={"PR": "7"}, exit=1)
    assert pg_shop.sql("select pr.id, live.id from pr_7.edited pr, main.edited live") == [(2, 1)]
    assert pg_shop.sql("select to_regclass('pr_7.base')") == [(None,)]
    assert "FAIL not_null_child_id" in (pg_shop.root / "summary.md").read_text()
    listing = ("incidents", {"PR": "7", "SLUICE_TARGET": "ci"})
    assert "child" not in pg_shop.sluice(listing[0], env=listing[1])
    pg_shop.sluice(recipe[1].replace("--no-incidents", ""), env={"PR": "7"}, exit=1)
    assert "child" in pg_shop.sluice(listing[0], env=listing[1])


def test_the_page_of_commands_is_current():
    advice = "Run: python -m sluicegate.cli.reference > docs/commands.md"
    assert text("docs/commands.md") == reference_page(), advice


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in text("README.md")] == []
