"""User data that EC2 takes, but that would not run as it was meant."""

import base64
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model.problems import BridgeError, Position
from bridge.resolve.user_data import digest
from bridge.userdata.compare import Pair, compare
from bridge.userdata.compose import Script, compose, pack
from bridge.userdata.decode import decode
from bridge.userdata.mime import INDENTED, UNCLOSED
from tests.support.manifests import write_manifest
from tests.support.wrappings import SCRIPT, b64, gz, multipart, part

AT = Position(Path("params.yaml"), 7)
BASE64 = "Content-Transfer-Encoding: base64"
POWERSHELL = "<powershell>\nWrite-Host 1\n</powershell>\n"
TASKS = "tasks:\n- task: executeScript\n  inputs: []\n"
BROKEN = "#cloud-config\npackages:\n  - git\n runcmd: []\n"
WINDOWS = [
    POWERSHELL,
    "\n\n  <PowerShell>1</PowerShell>",
    "# boot\n\n" + POWERSHELL,
    "<!-- two\nlines -->\n<persist>true</persist>\n" + POWERSHELL,
    "<# two\nlines #>\n" + POWERSHELL,
    "REM boot\n<script>dir</script>",
    "version: 1.0\n" + TASKS,
    "# boot\n\n---\nversion: '1.1'\n" + TASKS,
    TASKS + "version: 1.0\n",
    '{"version": "1.0", "tasks": []}',
]


@pytest.mark.parametrize("text", [*WINDOWS, multipart(part(SCRIPT), part(POWERSHELL, "text/plain")).decode()])
def test_gzip_is_refused_for_windows(text):
    assert pack(text, gzip=False, at=AT) == text.encode()
    with pytest.raises(BridgeError, match="Windows does not unpack gzipped user data"):
        pack(text, gzip=True, at=AT)


@pytest.mark.parametrize(
    "text",
    [
        "#!/bin/sh\ncat > index.html <<END\n<script>1</script>\nEND\n",
        "#cloud-config\nversion: 1.0\n" + TASKS,
        "version: '3'\ntasks: {}\n",
        '[settings]\nversion = "1.0"\n',
        multipart(part("#!/bin/sh\ncat <<END\n" + POWERSHELL + "END\n")).decode(),
    ],
)
def test_gzip_is_taken_for_what_only_mentions_windows(text):
    assert decode(pack(text, gzip=True, at=AT)).text == decode(text).text


@pytest.mark.parametrize("text", [WINDOWS[2], WINDOWS[7]])
def test_a_part_for_windows_is_refused(project, text):
    project.write("boot", text)
    write_manifest(project, "Boot: {user_data: [boot], gzip: true}")
    assert "boot:1: Windows does not read a script that is a MIME part" in project.external(env="dev", expect=2).stderr


def test_gzipped_bytes_for_windows_that_a_lock_holds_are_refused(project, aws):
    project.write("boot", SCRIPT)
    write_manifest(project, "Boot: {user_data: boot, gzip: true}")
    project.run("lock", "--env", "prod")
    text, packed = WINDOWS[6], b64(gz(WINDOWS[6]))
    project.write("boot", text)
    lock = json.loads(project.read("locks/prod.us-east-1.json"))
    (entry,) = lock["entries"].values()
    entry.update(value=text, input=digest(text), base64=packed)
    project.write("locks/prod.us-east-1.json", json.dumps(lock))
    assert "Windows does not unpack" in project.external(env="prod", expect=2).stderr


@pytest.mark.parametrize("ending", [b"", b"--B-\r\n", b"--C--\r\n", b"-B--", b"--B--x\r\n"])
@pytest.mark.parametrize(
    "last", [part(SCRIPT), part(b64(SCRIPT), "text/x-shellscript", BASE64)], ids=["7bit", "base64"]
)
def test_a_spoiled_closing_boundary_is_decoded_as_far_as_it_goes(last, ending):
    whole = multipart(part("#!/bin/sh\ntrue\n"), last)
    decoded = decode(gz(whole.removesuffix(b"--B--\r\n") + ending))
    assert decoded.text.startswith(decode(whole).text) and decoded.warnings == (UNCLOSED,)


@given(
    st.sampled_from([SCRIPT.encode(), b64(SCRIPT).encode(), base64.encodebytes(gz(SCRIPT * 9))]),
    st.integers(0, 200),
)
def test_a_last_part_that_is_cut_anywhere_gives_the_start_of_its_text(body, kept):
    headers = () if body.startswith(b"#") else (BASE64,)
    decoded = decode(multipart(part(body[:kept], "text/x-shellscript", *headers)).removesuffix(b"\r\n--B--\r\n"))
    assert (SCRIPT * 9).startswith(decoded.mime_parts[0].text) and decoded.warnings == (UNCLOSED,)


def test_a_diff_says_that_its_old_side_is_cut_off():
    whole = multipart(part(SCRIPT))
    (change,) = compare([Pair(name="a", old=whole[:-14], new=whole)])
    assert (change.status, change.warnings) == ("changed", (f"on the old side, {UNCLOSED}",))


@pytest.mark.parametrize(
    ("data", "where"),
    [
        (BROKEN, "line 4"),
        (b64(gz(BROKEN)), "line 4"),
        ("#cloud-config\na: 'open\n\n", "line 2"),
        ("#cloud-config\na:\n\tb: c\n", "line 3"),
        ("#cloud-config\na: b\nc:\td\n", "line 3"),
        ("#cloud-config\nhostname: {{ v1.id }}\n", "line 2"),
        (multipart(part(SCRIPT), part(BROKEN, "text/cloud-config")), "line 4 of MIME part 2"),
        (multipart(part("a: b: c\n", "text/cloud-config")), "line 1 of MIME part 1"),
        (multipart(part(b64(BROKEN), "text/plain", BASE64)), "line 4 of MIME part 1"),
    ],
)
def test_decoding_warns_of_a_cloud_config_that_is_not_yaml(data, where):
    (warning,) = decode(data).warnings
    assert warning.startswith(f"cloud-init would ignore the cloud-config: {where} is not valid YAML")
    assert compare([Pair(name="a", old=SCRIPT, new=data)])[0].warnings == (warning,)


@pytest.mark.parametrize(
    "data",
    [
        "#cloud-config\n",
        "#cloud-config\nwrite_files:\n- content: !!binary aGk=\n",
        "## template: jinja\n#cloud-config\n{% if a %}\na: b: c\n",
        multipart(part("## template:jinja\n#cloud-config\n{% if a %}\n", "text/cloud-config")),
        multipart(part("#!/bin/sh\na: b: c\n")),
    ],
)
def test_yaml_and_what_is_not_meant_as_yaml_get_no_warning(data):
    assert decode(data).warnings == ()


def test_what_stands_for_a_stacks_value_is_not_taken_for_broken_yaml():
    text = "#cloud-config\nruncmd:\n- [echo, s3://${Bucket}/a]\n"
    assert compare([Pair(name="a", old=SCRIPT, new=text)])[0].warnings
    assert not compare([Pair(name="a", old=SCRIPT, new=text, placeholders=("${Bucket}",))])[0].warnings


def test_the_warning_never_quotes_the_text():
    (warning,) = decode("#cloud-config\npassword: *hunter2\n").warnings
    assert "hunter2" not in warning


@pytest.mark.parametrize("files", ["init.yaml", "[boot.sh, init.yaml]"])
def test_building_stops_at_the_line_of_the_script(project, aws, files):
    project.write("boot.sh", SCRIPT)
    project.write("init.yaml", "#cloud-config\na: |\n  {{ bridge.Lines }}\nmotd: x: y\nc: 3\n")
    write_manifest(project, f'Lines: {{value: "a: 1\\nb: 2"}}\nBoot: {{user_data: {files}}}')
    message = "line 4 of init.yaml is not valid YAML: mapping values"
    assert message in project.external(env="dev", expect=2).stderr
    assert project.run("lock", "--env", "prod", expect=2).stderr.startswith("error: init.yaml:4: ")


@pytest.mark.parametrize(
    "content", [b64(SCRIPT), b64(gz(SCRIPT)) + "\n", base64.encodebytes(POWERSHELL.encode() * 9).decode()]
)
@pytest.mark.parametrize("files", ["boot.b64", "[boot.b64]"])
def test_a_file_that_is_already_base64_is_refused(project, content, files):
    project.write("boot.b64", content)
    write_manifest(project, f"Boot: {{user_data: {files}}}")
    refusal = project.external(env="dev", expect=2).stderr
    assert "boot.b64:1: boot.b64 is already base64, so it would be encoded twice" in refusal


TWO = multipart(part("#!/bin/sh\necho 1"), part("#!/bin/sh\necho 2")).decode()
SECOND_INDENTED = TWO.replace("1\r\n--B", "1\r\n  --B")


def built(text):
    return compose([Script(path=Path("boot"), text=text, placeholders=())], {}, multipart=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BROKEN, "cloud-init would ignore the cloud-config: line 4 of boot is not valid YAML"),
        ("#cloud-config\n- echo 1\n", "the cloud-config of boot, which is not a mapping"),
        ("#cloud-config\nruncmd: [a]\nruncmd: [b]\n", "lines 2 and 3 of the cloud-config of boot have the same key"),
        ("#!/bin/sh\r# Boot\recho 1\r", "boot has CR line ends"),
        ("#!/bin/sh\recho 1\recho 'two\nlines'\r", "boot has CR line ends"),
        ("# Boot\r#!/bin/sh\recho 1\r", "boot has CR line ends"),
        (TWO.replace("\r\n", "\r"), "boot has CR line ends"),
        ("\n#!/bin/sh\necho 1\n", "boot, which has an empty line or a space before its #!"),
        ("  #!/bin/sh\n  echo 1\n", "boot, which has an empty line or a space before its #!"),
        ("# Boot\n\n#cloud-config\nruncmd: [a]\n", "cloud-init would ignore boot, since only its first line"),
        ("# Boot\n#!/bin/sh\n", "cloud-init would ignore boot, since only its first line"),
        (TWO[:-3], f"boot: {UNCLOSED}"),
        (SECOND_INDENTED, f"boot: {INDENTED}"),
        (TWO.replace("MIME-Version: 1.0\r\n", ""), "boot: there is no MIME-Version header near the start"),
    ],
)
def test_what_would_not_run_is_not_built(text, message):
    with pytest.raises(BridgeError) as raised:
        built(text)
    assert message in raised.value.problems[0].message


def test_mime_that_ends_in_an_open_boundary_is_built():
    assert built(text := TWO.replace("--B--", "--B")) == text


NESTED = 'Content-Type: multipart/mixed; boundary="C"\r\n\r\n  --C\r\n\r\n#!/bin/sh\necho 2\r\n  --C--'


@pytest.mark.parametrize("data", [SECOND_INDENTED, multipart(part(SCRIPT), NESTED.encode())])
def test_reading_warns_of_an_indented_boundary(project, data):
    result = project.run("userdata", "decode", "-", stdin=data)
    assert "echo 2" in result.stdout and result.stderr.startswith(f"warning: standard input: {INDENTED}\n")
