import json
from pathlib import Path
from random import Random

import pytest
import yaml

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


NAMES = ["Deploy", "Deploy2", "De", "DependsOn", "a b", "a: b", "#a", "it's", 'a"b', "é", "true", "12", "a/b"]


def random_mapping(random, depth=2):
    """Its values spell its keys, so an edit in the wrong place shows."""
    return {
        name: random_mapping(random, depth - 1) if depth and random.random() < 0.5 else random.choice([name, [name]])
        for name in random.sample(NAMES, random.randint(1, 3))
    }


def random_text(random, data):
    if random.random() < 0.3:
        text = json.dumps(data, indent=random.choice([None, 1]), ensure_ascii=random.random() < 0.5)
    else:
        styles = {
            "default_flow_style": random.choice([None, True, False]),
            "default_style": random.choice([None, None, "'", '"']),
        }
        text = "# Deploy\n" + yaml.safe_dump(data, allow_unicode=True, sort_keys=False, width=1000, **styles)
    return text.replace("\n", random.choice(["\n", "\r\n"]))


def changed_at_random(random, node, data, changes):
    """Rename some keys, redeclare DependsOn beside them, and return what the data then is."""
    expected = {}
    for name, value in data.items():
        if name == "DependsOn" and len(data) > 1:
            changes.redeclare(node, {name: ("new",)})
            expected[name] = ["new"]
            continue
        if isinstance(value, dict):
            value = changed_at_random(random, node.values[name], value, changes)
        if random.random() < 0.5:
            changes.renamed.setdefault(node, {})[name] = f"{name}v1"
        expected[changes.renamed.get(node, {}).get(name, name)] = value
    return expected


def test_renamed_keys_read_back_in_another_parser():
    for seed in range(200):
        random = Random(seed)
        data = random_mapping(random)
        document, changes = parse_document(random_text(random, data), Path("a.yaml")), Changes()
        expected = changed_at_random(random, document.root, data, changes)
        assert yaml.safe_load(Splicer(document).render(changes)) == expected, seed


@pytest.mark.parametrize(
    "text", ["a: &m {k: 1}\nb: *m\n", "b: &m {k: 1}\na: {<<: *m, c: 1}\n", "a: {&n k: 1}\nb: *n\n"]
)
def test_a_key_that_an_alias_shares_cannot_be_renamed(text):
    document = parse_document(text, Path("a.yaml"))
    assert not Splicer(document).can_rename(document.root.values["a"], "k")
