from pathlib import Path

import pytest

from bridge.document import parse_document
from bridge.document.editing.changes import Changes, Edit
from bridge.document.editing.splicer import Splicer
from bridge.model.problems import BridgeError


def test_a_file_that_is_no_template_keeps_every_other_byte():
    document = parse_document("# ours\r\nhost:  /old  # why\r\nport: 1\r\ntags: {Ref: a}\r\n", Path("a.yaml"))
    root, splicer = document.root, Splicer(document)
    changes = Changes(edits={Edit(root.values["host"], 1, 4, "new")}, dropped={root: {"port"}})
    assert splicer.can_add_to(root.values["tags"])
    changes.add(root.values["tags"], ("team",), "b")
    assert splicer.render(changes) == b'# ours\r\nhost:  /new  # why\r\ntags: {"team": "b", Ref: a}\r\n'


def test_a_change_that_would_break_an_alias_is_refused():
    document = parse_document("a: &a {b: c}\nd: *a\n", Path("a.yaml"))
    with pytest.raises(BridgeError, match=r"a\.yaml:1: this cannot be changed without changing what the rest"):
        Splicer(document).render(Changes(replaced={document.root.values["a"]: "text"}))
