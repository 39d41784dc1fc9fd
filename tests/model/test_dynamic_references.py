import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model.dynamic_references import (
    HOLE,
    Malformed,
    SecretReference,
    SsmReference,
    UnknownReference,
    find_references,
    parse_reference,
    version_edit,
)

ARN = "arn:aws:secretsmanager:us-east-1:123456789012:secret:app/db-AbCdEf"

names = st.from_regex(r"[A-Za-z0-9_./-]{1,12}", fullmatch=True).filter(lambda name: name != "arn")
words = st.from_regex(r"[A-Za-z][A-Za-z0-9_-]{0,8}", fullmatch=True)
numbers = st.integers(1, 999).map(str)
parameters = st.builds(SsmReference, name=names, version=st.none() | numbers | words, secure=st.booleans())
secrets = st.builds(
    SecretReference,
    secret_id=names | st.just(ARN),
    key=st.none() | words | st.just("clé à deux"),
    stage=st.none() | words,
    version_id=st.none() | words,
)


def pinned(text, version):
    cut, tail = version_edit(text, version)
    return text[:cut] + tail + "}}"


@pytest.mark.parametrize(
    ("body", "parsed"),
    [
        ("ssm:/app/host", SsmReference(name="/app/host")),
        ("ssm:host:", SsmReference(name="host")),
        ("ssm:host:2", SsmReference(name="host", version="2")),
        ("ssm-secure:host:stable", SsmReference(name="host", version="stable", secure=True)),
        (f"ssm:/{HOLE}/host:{HOLE}", SsmReference(name=f"/{HOLE}/host", version=HOLE)),
        ("secretsmanager:app/db", SecretReference(secret_id="app/db")),
        ("secretsmanager:rds!db-1::pw", SecretReference(secret_id="rds!db-1", key="pw")),
        ("secretsmanager:app/db:SecretString:::", SecretReference(secret_id="app/db")),
        (f"secretsmanager:{ARN}:SecretString:pw:OLD", SecretReference(secret_id=ARN, key="pw", stage="OLD")),
        (f"secretsmanager:{HOLE}:SecretString:::V", SecretReference(secret_id=HOLE, version_id="V")),
        (HOLE, UnknownReference()),
        (f"secretsmanager:arn:aws:secretsmanager:{HOLE}:secret:db", UnknownReference()),
    ],
)
def test_parts(body, parsed):
    assert parse_reference("{{resolve:" + body + "}}") == parsed


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("{{ resolve:ssm:/a }}", "it would be deployed as plain text"),
        ("{{Resolve:ssm:/a}}", "it would be deployed as plain text"),
        ("{{resolve: ssm:/a}}", "its service is unknown"),
        ("{{resolve:secretmanager:a}}", "its service is unknown"),
        ("{{resolve:ssm:/a }}", "a parameter's name holds only letters, digits and _ . - /"),
        ("{{resolve:ssm:/${Env}/a}}", "nothing fills in its ${...}"),
        ("{{resolve:ssm:}}", "it names no parameter"),
        ("{{resolve:ssm:/a:1:2}}", "what follows the name is not a version"),
        ("{{resolve:ssm:/a:1x}}", "what follows the name is not a version"),
        ("{{resolve:ssm:/a:0}}", "what follows the name is not a version"),
        ("{{resolve:ssm:arn:aws:ssm:us-east-1:1:parameter/a}}", "it takes a parameter's name, not an ARN"),
        ("{{resolve:secretsmanager:db:password}}", "only SecretString may follow the secret's name"),
        ("{{resolve:secretsmanager:db:SecretString:a:b:c:d}}", "it has too many parts"),
        ("{{resolve:ssm:/a}", "it is never closed"),
        ("{{resolve:ssm:\0}", "it is never closed"),
    ],
)
def test_malformed(text, why):
    (span,) = find_references(text)
    assert isinstance(span.parsed, Malformed)
    assert (span.start, span.end, span.parsed.why) == (0, len(text), why)


@pytest.mark.parametrize("secret_id", ["app/db", ARN])
@pytest.mark.parametrize(
    ("tail", "expected"),
    [
        ("", ":SecretString:::V"),
        (":", "::::V"),
        (":SecretString", ":SecretString:::V"),
        (":SecretString:", ":SecretString:::V"),
        (":SecretString:::", ":SecretString:::V"),
        ("::pw", "::pw::V"),
        (":SecretString:pw", ":SecretString:pw::V"),
        (":SecretString:pw:", ":SecretString:pw::V"),
        (":SecretString:pw::", ":SecretString:pw::V"),
        (":SecretString:pw:AWSCURRENT", ":SecretString:pw::V"),
        (":SecretString::AWSPREVIOUS:", ":SecretString:::V"),
    ],
)
def test_a_secret_gets_its_id_after_the_right_count_of_colons(secret_id, tail, expected):
    start = "{{resolve:secretsmanager:" + secret_id
    assert pinned(start + tail + "}}", "V") == start + expected + "}}"


def test_a_reference_inside_another():
    outer, inner = find_references("{{resolve:ssm:/a/{{resolve:ssm:/b}}/c}}")
    assert (outer.parsed, outer.inner) == (SsmReference(name=f"/a/{HOLE}/c"), False)
    assert (inner.parsed, inner.inner) == (SsmReference(name="/b"), True)


@given(st.lists(st.tuples(st.text().filter(lambda text: "resolve" not in text.lower()), parameters | secrets)))
def test_what_is_written_is_found_again(parts):
    text = "".join(f"{between}{reference}" for between, reference in parts)
    found = [(text[span.start : span.end], span.parsed) for span in find_references(text)]
    assert found == [(str(reference), reference) for _, reference in parts]


@given((parameters | secrets).filter(lambda reference: not reference.is_versioned), numbers)
def test_pinning_changes_only_what_selects_the_version(reference, version):
    if isinstance(reference, SsmReference):
        expected = SsmReference(name=reference.name, secure=reference.secure, version=version)
    else:
        expected = SecretReference(secret_id=reference.secret_id, key=reference.key, version_id=version)
    assert parse_reference(pinned(str(reference), version)) == expected


@given(
    st.lists(st.sampled_from(["{{resolve:", "{{ resolve :", "}}", "}", ":", "ssm", "secretsmanager", "arn", HOLE, " "]))
)
def test_every_opening_gives_one_span(tokens):
    text = "".join(tokens)
    spans = find_references(text)
    assert len(spans) == sum("resolve" in token for token in tokens)
    assert all(text[span.start : span.end].startswith("{{") and span.end <= len(text) for span in spans)
