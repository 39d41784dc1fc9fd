import email
import gzip
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model.problems import BridgeError, Position
from bridge.userdata.compose import BOUNDARY, Script, compose, pack, read_script
from bridge.userdata.decode import decode

AT = Position(Path("params.yaml"), 7)
NOISE = random.Random(1).randbytes(20_000).hex()


def script(text):
    return Script(path=Path("boot.sh"), text=text, placeholders=())


def test_only_our_placeholders_are_filled_and_only_once(project):
    path = project.write(
        "a.sh", "\ufeff#!/bin/sh\r\n${HOME} {{ v1.local_hostname }} {{bridge.A}}\r\n{{ bridge.b_2 }}".encode()
    )
    read = read_script(path, named_at=AT)
    assert [(each.key, each.at.line) for each in read.placeholders] == [("A", 2), ("b_2", 3)]
    text = compose([read], {"A": "{{ bridge.b_2 }}", "b_2": r"\1"}, multipart=False)
    assert text == "#!/bin/sh\n${HOME} {{ v1.local_hostname }} {{ bridge.b_2 }}\n\\1"


def test_every_malformed_placeholder_is_named(project):
    typed = ["{{ bridge.A | upper }}", "{{ bridge.A.version }}", "{{ Bridge.A }}", "{{ bridge. }}", "{{ bridge.A }"]
    with pytest.raises(BridgeError) as caught:
        read_script(project.write("a.sh", "\n".join(typed)), named_at=AT)
    found = [(problem.at.line, problem.message) for problem in caught.value.problems]
    assert found == [(line, f"{text} is not a placeholder") for line, text in enumerate(typed, 1)]


def test_parts_take_their_type_from_their_start():
    types = {
        "#!/bin/sh": "text/x-shellscript",
        "#cloud-config": "text/cloud-config",
        "#cloud-config-archive": "text/cloud-config-archive",
        "#cloud-boothook": "text/cloud-boothook",
        "#include": "text/x-include-url",
        "## template: jinja": "text/jinja2",
        "---\napiVersion: node.eks.aws/v1alpha1": "application/node.eks.aws",
    }
    message = email.message_from_string(compose(list(map(script, types)), {}, multipart=True))
    assert [part.get_content_type() for part in message.get_payload()] == list(types.values())


def test_parts_that_would_not_run_are_refused():
    with pytest.raises(BridgeError) as caught:
        compose([script("echo hi"), script("<powershell>")], {}, multipart=True)
    assert [problem.summary for problem in caught.value.problems] == [
        "boot.sh:1: the first line does not say what kind of part this is",
        "boot.sh:1: Windows does not read a script that is a MIME part",
    ]


@pytest.mark.parametrize(
    ("text", "compress", "message"),
    [
        (
            "a" * 16385,
            False,
            r"is 16,385 bytes, and EC2 takes 16,384\n  fix: add `gzip: true`, which makes it \d+ bytes$",
        ),
        (NOISE, False, r"with `gzip: true` it would still be [\d,]+ bytes$"),
        (NOISE, True, r"bytes after gzip, and EC2 takes 16,384\n  fix: shorten it, or have it download the rest$"),
        ("<script>" + "a" * 16384, False, r"fix: shorten it, or have it download the rest$"),
        (
            "<powershell>",
            True,
            r"^params.yaml:7: Windows does not unpack gzipped user data\n  fix: remove `gzip: true`$",
        ),
    ],
    ids=lambda each: "",
)
def test_what_ec2_would_not_take_is_refused(text, compress, message):
    with pytest.raises(BridgeError, match=message):
        pack(text, gzip=compress, at=AT)


def test_the_limit_itself_is_allowed():
    assert pack("é" * 8192, gzip=False, at=AT) == "é".encode() * 8192


BODIES = st.lists(st.text(max_size=8) | st.sampled_from([f"\n--{BOUNDARY}\n", f"\n--{BOUNDARY}--", "\r", "\n"])).map(
    "".join
)


@given(st.lists(BODIES, min_size=1, max_size=3))
def test_parts_reach_a_mime_reader_and_our_decoder_unchanged(bodies):
    bodies = ["#!/bin/sh\n" + body for body in bodies]
    packed = pack(compose(list(map(script, bodies)), {}, multipart=True), gzip=True, at=AT)
    parts = email.message_from_string(gzip.decompress(packed).decode()).get_payload()
    assert [part.get_payload(decode=True).decode() for part in parts] == bodies
    assert decode(packed).text == "\n".join("=== part: text/x-shellscript ===\n" + body for body in bodies)
