import re
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from sluicegate.server.report.lineage import BOX_HEIGHT, BOX_WIDTH, lineage_of


@st.composite
def projects(draw):
    tables = []
    for number in range(draw(st.integers(1, 14))):
        parents = draw(st.sets(st.integers(0, number - 1), max_size=3)) if number else ()
        tables.append(SimpleNamespace(id=str(number), parents=list(map(str, parents))))
    return draw(st.permutations(tables))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(projects())
def test_following_the_lines_gives_exactly_the_dependencies(tables):
    drawn = lineage_of(tables)
    onward = {}
    for line in drawn.lines:
        x, y, end_y, end_x = map(int, re.match(r"M(\d+) (\d+)C.* (\d+)H(\d+)", line).groups())
        assert x < end_x
        onward.setdefault((x, y), []).append((end_x, end_y, "m" in line))
    entered = {(box.x, box.y + BOX_HEIGHT // 2): box.table.id for box in drawn.boxes}

    def reached(x, y):
        for end_x, end_y, has_arrowhead in onward.get((x, y), ()):
            if has_arrowhead:
                yield entered[end_x, end_y]
            else:
                crossed = (box for box in drawn.boxes if box.x + BOX_WIDTH == end_x)
                assert not any(box.y <= end_y <= box.y + BOX_HEIGHT for box in crossed)
                yield from reached(end_x, end_y)

    assert len(entered) == len(tables)
    for (x, y), id in entered.items():
        assert sorted(reached(x + BOX_WIDTH, y)) == sorted(t.id for t in tables if id in t.parents)
        assert 0 < x < drawn.width and 0 < y < drawn.height
