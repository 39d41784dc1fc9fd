"""The page on the architecture, against the packages and files that there are."""

import re

from tests.support.environment import REPOSITORY
from tests.support.pages import blocks, page

PAGE, BRIDGE = "docs/architecture.md", REPOSITORY / "bridge"


def test_the_tree_shows_every_package_and_nothing_that_is_gone():
    (tree,) = blocks(PAGE, "text")
    shown, parents = set(), [REPOSITORY]
    for indent, name in re.findall(r"(?m)^( *)(\S+)", tree):
        del parents[len(indent) // 2 + 1 :]
        parents.append(parents[-1] / name)
        shown.add(parents[-1])
    assert [path for path in shown if not path.exists()] == []
    assert {path.parent for path in BRIDGE.glob("*/__init__.py")} <= shown


def test_each_file_that_is_named_exists():
    named = re.findall(r"`([\w/]+\.py)`", page(PAGE))
    assert named and [name for name in named if not (BRIDGE / name).exists()] == []
