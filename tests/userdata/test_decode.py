import base64
import hashlib
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model.problems import BridgeError
from bridge.userdata.decode import decode
from tests.support.wrappings import SCRIPT, b64, gz, multipart, part, raw, repeated, sha1

HEADING = "=== part: text/x-shellscript ===\n"
BASE64 = "Content-Transfer-Encoding: base64"
LONG = SCRIPT * 20
BINARY = random.Random(1).randbytes(600)
SUMMARY = f"[binary: 600 bytes, SHA-256 {hashlib.sha256(BINARY).hexdigest()}]\n"


@pytest.mark.parametrize(
    ("data", "text", "encoding"),
    [
        (b64(SCRIPT), SCRIPT, "base64"),
        (b64("test"), "test", "base64"),
        (base64.encodebytes(LONG.encode()), LONG, "base64"),
        (b"\xef\xbb\xbf" + base64.encodebytes(LONG.encode()).replace(b"\n", b"\r\n  "), LONG, "base64"),
        (gz(SCRIPT), SCRIPT, "gzip"),
        (gz("#!/bin/sh\n") + gz("echo café\n") + b"\n", SCRIPT, "gzip"),
        (b64(gz(multipart(part(SCRIPT)))), HEADING + SCRIPT, "base64+gzip+mime"),
        (multipart(multipart(part(SCRIPT), boundary="in")), HEADING + SCRIPT, "mime"),
        (
            multipart(part(b64(gz(SCRIPT)), "application/x-gzip", BASE64)),
            HEADING + SCRIPT,
            "mime+part-base64+part-gzip",
        ),
        (
            multipart(
                part("caf=E9", "text/x-shellscript; charset=latin-1", "Content-Transfer-Encoding: Quoted-Printable")
            ),
            HEADING + "café",
            "mime+part-quoted-printable",
        ),
        (
            multipart(
                part(b64(BINARY), "application/zip", BASE64, 'Content-Disposition: attachment; filename="a.zip"')
            ),
            "=== part: application/zip; filename: a.zip ===\n" + SUMMARY,
            "mime+part-base64",
        ),
        (
            multipart(part("a: 1", "text/cloud-config", "X-Merge-Type: list(append)")),
            "=== part: text/cloud-config; x-merge-type: list(append) ===\na: 1",
            "mime",
        ),
        (multipart(part("a\n" + HEADING)), HEADING + "a\n\\" + HEADING, "mime"),
        (b64(BINARY), SUMMARY, "base64+binary"),
    ],
    ids=lambda each: "",
)
def test_layers_come_off(data, text, encoding):
    decoded = decode(data)
    assert (decoded.text, decoded.encoding, decoded.sha1, decoded.warnings) == (text, encoding, sha1(text), ())


@pytest.mark.parametrize(
    "text",
    [
        *("", "test", "true\n", "reboot", "password", "echo test", "/usr/bin/boot", "a" * 600, "0123abcd" * 8),
        "<powershell>\r\nWrite-Host 1\r\n</powershell>",
        "#cloud-config\nwrite_files:\n- content: IyEvYmluL3NoCg==\n",
        '[settings]\nmotd = "hi"\n',
        "version: 1.0\ntasks: []\n",
    ],
)
def test_plain_text_stays(text):
    assert (decode(text).text, decode(text).encoding) == (text, "plain")


@pytest.mark.parametrize(
    ("data", "encoding", "warning"),
    [
        (b64(b64(SCRIPT)), "base64+base64", "base64-encoded twice: EC2 would not run it"),
        (gz(b64(SCRIPT)), "gzip+base64", "base64 inside gzip: EC2 would not run it"),
        (gz(gz(SCRIPT)), "gzip+gzip", "gzipped twice"),
        ("\ufeff" + SCRIPT, "bom", "byte order mark"),
    ],
)
def test_a_wrapping_that_would_not_run_warns(data, encoding, warning):
    decoded = decode(data)
    assert (decoded.text, decoded.encoding, [warning in each for each in decoded.warnings]) == (
        SCRIPT,
        encoding,
        [True],
    )


def test_a_hash_is_named():
    decoded = decode(sha1(SCRIPT) + "\n")
    assert (decoded.encoding, decoded.sha1) == ("sha1", sha1(SCRIPT))
    assert decoded.warnings == ("this is a SHA-1 hash of user data, from which the text cannot be recovered",)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b64(gz(SCRIPT)[:-9]), "the gzip is cut off (inside base64)"),
        (gz(SCRIPT)[:-8] + bytes(8), "the gzip is damaged"),
        (gz(SCRIPT) + b"more", "the gzip is followed by bytes that are not gzip"),
        (gz("") * 101, "the gzip has more than 100 members"),
        (b64(gz(LONG))[:41], "the base64 is cut off: its length is not a multiple of 4"),
        (b64(gz(LONG))[:40] + "...", "the base64 holds characters that are not base64"),
        (b64(SCRIPT.encode("latin-1")), "the text is not UTF-8 at line 2 (inside base64)"),
        ("<powershell>".encode("utf-16"), "the text is UTF-16, not UTF-8"),
        ("#!/bin/sh\n\ud800", "the text is not UTF-8 at line 2"),
        (gz(multipart(part("a"), part(b"\xe9"))), "the text is not UTF-8 at line 1 (inside gzip > MIME part 2)"),
        (
            multipart(part("é", "text/plain; charset=x")),
            "the text is not in the charset that its header names (inside MIME part 1)",
        ),
        (
            multipart(part("a!", "text/plain", BASE64)),
            "the base64 holds characters that are not base64 (inside MIME part 1)",
        ),
        ("Content-Type: multipart/mixed\n\nx", "the MIME header names no boundary"),
        ("Content-Type: multipart/mixed; boundary=a\n\n--b\n", "the MIME boundary that the header names never occurs"),
        (
            multipart(part("a", "text/plain; name*0=a; name*=b")),
            "a MIME header has parameters that cannot be read (inside MIME part 1)",
        ),
        (multipart(*[part("a")] * 1001), "the MIME has more than 1,000 parts"),
        (gz(bytes(8 * 2**20 + 1)), "the gzip unpacks to more than 8 MiB"),
        (
            multipart(*[part(b64(gz("a " * 3 * 2**20)), "application/gzip", BASE64)] * 2),
            "the gzip unpacks to more than 8 MiB (inside MIME part 2)",
        ),
        (repeated(gz, SCRIPT, 30), f"the wrapping is more than 10 layers deep (inside {' > '.join(['gzip'] * 11)})"),
        (
            repeated(lambda data, level: multipart(data, boundary=f"b{level}."), part("a"), 1500),
            f"the wrapping is more than 10 layers deep (inside {' > '.join(['MIME part 1'] * 11)})",
        ),
    ],
    ids=lambda each: "",
)
def test_bad_input_names_the_layer(data, message):
    with pytest.raises(BridgeError) as caught:
        decode(data)
    assert [problem.message for problem in caught.value.problems] == [message]


def test_the_corpus_decodes(corpus):
    paths = sorted((corpus / "userdata").iterdir())
    assert paths
    for path in paths:
        original = path.read_text()
        decoded = decode(b64(gz(original)))
        if ".mime." not in path.name:
            assert decoded.text == original
            continue
        wrapping = ("content-", "mime-version", "--mimeboundary", "=== part: ")
        kept = [
            [line for line in text.split("\n") if line and not line.lower().startswith(wrapping)]
            for text in (original, decoded.text)
        ]
        assert kept[0] == kept[1]
        assert decoded.text.count("=== part: ") == original.count("--MIMEBOUNDARY\n")


@given(st.text(), st.lists(st.sampled_from(["base64", "gzip"]), max_size=5))
def test_any_script_survives_any_wrapping(body, layers):
    data = script = "#!/bin/sh\n" + body
    for layer in reversed(layers):
        data = b64(data) if layer == "base64" else gz(data)
    assert (decode(data).text, decode(data).layers) == (script, tuple(layers))


FRAGMENTS = [
    *(b"Content-Type: ", b"multipart/mixed", b"text/plain", b"message/rfc822", b"MIME-Version: 1.0\n", b"From x\n"),
    *(b"; boundary", b"; charset", b"; filename", b"; name", b"Content-Disposition: a", b"Content-Transfer-Encoding: "),
    *(b"base64", b"quoted-printable", b"utf-7", b"idna", b"hex", b"punycode", b"undefined", b"unicode_escape"),
    *(
        b"=",
        b"*",
        b"*0",
        b"*1*",
        b"''",
        b'"',
        b"%ff",
        b"%00",
        b"\\ud800",
        b"B",
        b"\n--B\n",
        b"\n--B--\n",
        b"\n",
        b"\r",
        b" ",
    ),
    *(b"\xff", b"\0", b"\xc3\xa9", b"\xef\xbb\xbf", b"H4sI", b"IyEv", gz("a")),
]
NOISE = st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=3), max_size=10).map(b"".join)
SAMPLES = [b"", gz(SCRIPT), raw(b64(gz(SCRIPT))), multipart(part(SCRIPT, "text/plain; charset=utf-8"))]
SAMPLES += [multipart(part(b64(gz(SCRIPT)), "application/gzip; name=a", BASE64))]


@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.integers(0, 200), st.integers(0, 6), NOISE), max_size=3),
    st.booleans(),
)
def test_damaged_input_gives_text_or_a_message(data, edits, is_base64):
    for start, length, noise in edits:
        data = data[:start] + noise + data[start + length :]
    try:
        decoded = decode(b64(data) if is_base64 else data, is_base64=is_base64)
    except BridgeError as cause:
        assert all(problem.fix for problem in cause.problems)
    else:
        assert decoded.is_hash or decoded.sha1 == sha1(decoded.text)
