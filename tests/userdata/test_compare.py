import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.userdata.compare import Pair, compare
from bridge.userdata.unified_diff import NO_LINE_END, line_diff
from tests.support.wrappings import SCRIPT, b64, gz, multipart, part, sha1

OTHER = SCRIPT.replace("café", "tea")
CHANGED = ["@@ -1,2 +1,2 @@", " #!/bin/sh", "-echo café", "+echo tea"]
ADDED = ["@@ -0,0 +1,2 @@", "+#!/bin/sh", "+echo tea"]


@pytest.mark.parametrize(
    ("old", "new", "status", "lines"),
    [
        (SCRIPT, SCRIPT, "same", []),
        (None, "", "same", []),
        (sha1(""), None, "same", []),
        (sha1(SCRIPT), SCRIPT, "same", []),
        (sha1(gz(SCRIPT)), b64(gz(SCRIPT)), "same", []),
        (sha1(multipart(part(SCRIPT))), b64(multipart(part(SCRIPT))), "same", []),
        (SCRIPT, sha1(SCRIPT), "same", []),
        (gz(SCRIPT, 1), gz(SCRIPT, 2), "wrapping", []),
        (SCRIPT, b64(SCRIPT), "wrapping", []),
        (multipart(part(SCRIPT)), multipart(part(SCRIPT), boundary="other"), "wrapping", []),
        (SCRIPT, SCRIPT.replace("\n", "\r\n"), "line-ends", []),
        (b64(gz(SCRIPT)), OTHER, "changed", CHANGED),
        (SCRIPT, OTHER.replace("\n", "\r\n"), "changed", CHANGED),
        (SCRIPT.replace("\n", "\r\n"), OTHER.replace("\n", "\r\n"), "changed", CHANGED),
        ("a\n", "a", "changed", ["@@ -1 +1 @@", "-a", "+a", NO_LINE_END]),
        (sha1(SCRIPT), OTHER, "old-hashed", ADDED),
        (sha1(SCRIPT), sha1(OTHER), "new-hashed", []),
        (None, OTHER, "added", ADDED),
        ("a\n", None, "removed", ["@@ -1 +0,0 @@", "-a"]),
        (gz(SCRIPT)[:-3], SCRIPT, "unreadable", []),
        (gz(SCRIPT)[:-3], gz(SCRIPT)[:-3], "same", []),
    ],
    ids=lambda each: "",
)
def test_what_counts_as_a_change(old, new, status, lines):
    (change,) = compare([Pair(name="web", old=old, new=new)])
    assert (change.status, list(change.lines), change.differs) == (status, lines, status not in ("same", "wrapping"))


def test_one_part_that_spells_a_heading_is_not_two_parts():
    one = multipart(part("a\n=== part: text/x-shellscript ===\nb"))
    assert compare([Pair(name="web", old=one, new=multipart(part("a"), part("b")))])[0].status == "changed"


def patched(old, diff):
    source, result, position = old.splitlines(), [], 0
    for line in diff:
        if hunk := re.match(r"@@ -(\d+)(,0 )?", line):
            start = int(hunk[1]) - (0 if hunk[2] else 1)
            result, position = result + source[position:start], start
            continue
        if line[0] != "+":
            assert source[position] == line[1:]
            position += 1
        if line[0] != "-":
            result.append(line[1:])
    return result + source[position:]


TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-c\n", "@@\n"]), max_size=30).map("".join)


@given(TEXTS, TEXTS)
def test_a_diff_turns_the_old_text_into_the_new(old, new):
    assert patched(old, line_diff(old, new)) == new.splitlines()


def test_long_repetitive_texts_get_a_true_diff():
    old, new = "a\nb\n" * 20_000, "b\nb\na\n" * 20_000
    assert patched(old, line_diff(old, new)) == new.splitlines()


def test_changes_far_apart_in_a_long_script_stay_small():
    middle = "".join(f"echo {number}\n\n" for number in range(5000))
    diff = line_diff(f"a\n{middle}b\n", f"c\n{middle}d\n")
    assert [line for line in diff if line[0] in "+-"] == ["-a", "+c", "-b", "+d"]
