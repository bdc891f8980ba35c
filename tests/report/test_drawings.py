import re
from itertools import pairwise
from xml.etree import ElementTree

import pytest

from pilah.errors import InputError
from pilah.report.diagram import diagram_of
from pilah.report.mermaid import MOST_LEAVES, as_mermaid
from pilah.report.svg import as_svg
from tests.report.cases import HOSTILE, deep_model, hostile_table, model, scorable
from tests.support import mixed_table


@pytest.fixture(scope="module", params=["c45", "rules", "bayes_net"])
def hostile(request):
    return diagram_of(model(hostile_table(), request.param))


def test_names_and_values_stay_text_in_svg(hostile):
    root = ElementTree.fromstring(as_svg(hostile))
    tags = {element.tag.partition("}")[2] for element in root.iter()}
    assert tags <= {"svg", "g", "rect", "text", "title", "path", "circle"}
    assert HOSTILE[0] in "".join(root.itertext())


def test_names_and_values_stay_text_in_mermaid(hostile):
    chart = as_mermaid(hostile)
    labels = re.findall(r'^  n\d+\("(.*)"\)(?::::class\d+)?$', chart, re.MULTILINE)
    assert len(labels) == len(hostile.boxes)
    assert not re.search(r'[<>"`*$\[\]{}|\\]|%%', re.sub("</?br?>", "", "".join(labels)))
    assert HOSTILE[0] in re.sub(r"#(\d+);", lambda code: chr(int(code[1])), chart)


@pytest.mark.parametrize("kind", ["id3", "cart", "bayes_net"])
def test_boxes_do_not_overlap_and_arrows_point_right(kind):
    diagram = diagram_of(model(mixed_table(classes=3), kind))
    places = sorted((box.layer, box.row) for box in diagram.boxes)
    assert all(a[0] < b[0] or a[1] + 1 <= b[1] for a, b in pairwise(places))
    assert diagram.arrows
    assert all(diagram.boxes[a.tail].layer < diagram.boxes[a.head].layer for a in diagram.arrows)


def test_a_tree_3000_deep_is_drawn_whole_or_within_the_limits_of_mermaid():
    assert as_svg(diagram_of(deep_model())).count("<g ") == 6001
    chart = as_mermaid(diagram_of(deep_model(), MOST_LEAVES))
    assert chart.count("-->") < 500
    assert len(chart) < 50_000
    assert f"{3002 - MOST_LEAVES:,} leaves below" in chart


def test_a_kind_with_nothing_to_draw_says_so():
    with pytest.raises(InputError, match="no tree, rules or network"):
        diagram_of(scorable("gaussians")[1])
