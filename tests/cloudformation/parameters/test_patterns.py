import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.cloudformation.parameters.patterns import matches_pattern
from tests.support.building import build, declaring, said

BUCKET = "^[0-9a-zA-Z]+([0-9a-zA-Z-]*[0-9a-zA-Z])*$"

_ATOMS = st.sampled_from(["a", "b", "B", ".", "[ab]", "[^a]", r"\w", r"\s", "(?:)"])
_ANCHORS = st.sampled_from(["^", "$", r"\b", r"\Z", "(?<=a)", "(?<!ab)", "(?!)"])
_REPEATS = st.sampled_from(["*", "+", "?", "*?", "{2}", "{0,2}", "{2,}", "{1,3}?", "{9}"])
PATTERNS = st.recursive(
    _ATOMS | _ANCHORS | st.builds("{}{}".format, _ATOMS, _REPEATS),
    lambda inner: (
        st.builds("{}{}".format, inner, inner)
        | st.builds("({}|{})".format, inner, inner)
        | st.builds("({}){}".format, inner, _REPEATS)
        | st.builds("({}{})".format, st.sampled_from(["?=", "?!", "?i:", "?s:"]), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=max(settings.default.max_examples, 500))
@given(PATTERNS, st.lists(st.text("abB \né", max_size=5), min_size=5, max_size=5))
def test_it_agrees_with_backtracking(pattern, texts):
    for text in ("", "a", "ab", *texts):
        assert matches_pattern(pattern, text) is bool(re.fullmatch(pattern, text, re.ASCII))


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (BUCKET, "a" * 44, "a" * 41 + ".ab"),
        (BUCKET, "a-" * 2047 + "a", "a" * 4094 + ".a"),
        (r"(([a-z]+\.?)+)+!", "ab." * 1365 + "!", "ab." * 1365),
        ("(a|aa)+", "a" * 4096, "a" * 4095 + "b"),
        ("(.*a){20}", "a" * 4096, "a" * 4095 + "b"),
        (r"((?!.*--)[a-z-]+)+", "a-" * 2048, "a" * 4094 + "--"),
        ("([a-z]{1,63}-?){1,100}", "a" * 4096, "a" * 4095 + "."),
        (r"(?!.*(.)\1\1).{8,}", "aabbccdd", "aaabbbcc"),
    ],
    ids=lambda text: text[:20],
)
def test_patterns_that_make_backtracking_run_on(pattern, good, bad):
    assert (matches_pattern(pattern, good), matches_pattern(pattern, bad)) == (True, False)


def test_what_only_endless_backtracking_could_tell_is_left_to_cloudformation():
    assert matches_pattern(r"(a+)+\1b", "a" * 60) is None


@pytest.mark.parametrize(
    ("pattern", "text"),
    [("(?u)a", "a"), (r"\uD83D\uDE00", "😀"), (r"\0101", "A"), (r"a\v", "a\n"), ("(?:(a)|b)*+", "abb")],
)
def test_what_python_reads_otherwise_or_fails_at_is_not_refused(pattern, text):
    assert matches_pattern(pattern, text) is not False


def test_a_bucket_name_with_a_dot_near_its_end(project):
    name = "mycompanyproductionartifactsbucket0123456.eu"
    built = build(project, declaring("Bucket", f"{{Type: String, AllowedPattern: '{BUCKET}'}}"), Bucket=name)
    assert said(built.problems) == [
        f'2: the value "{name}" for Bucket, from --set, does not match its AllowedPattern, {BUCKET}'
    ]
