from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.lock import Lock, Previous, Version, read_lock, render_lock
from bridge.lock.storage import parse_lock
from bridge.model.address import ABSENT, Address, Entry
from bridge.model.consumer import Consumer, Publisher
from bridge.model.problems import BridgeError

SAMPLES = Path(__file__).parents[1] / "formats" / "1"
TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=10) | st.text("%?&=:3F\n<", max_size=10)
ADDRESSES = st.builds(
    Address.of, st.sampled_from(["export", "ami"]), TEXT, region=st.none() | TEXT, state=st.none() | TEXT
)
ENTRIES = st.builds(
    Entry,
    type=st.just("String"),
    value=st.none() | TEXT | st.lists(TEXT).map(tuple),
    rotates=st.booleans(),
    recreated=st.booleans(),
)
# A stack of a CDK app has the name that its code gives it, which may hold anything.
CONSUMERS = st.builds(Consumer, st.sampled_from(["stack", "root"]), st.sampled_from(["net", "in", "a-b_1"]))
CONSUMERS |= st.builds(Consumer, st.just("stack"), (TEXT | st.just("Api in a/b")).map("web/{}".format))
PUBLISHERS = st.builds(Publisher, CONSUMERS, st.none() | st.sampled_from(["prod/us-east-1", "pr-1/eu-west-2"]))
VERSIONS = st.builds(Version, TEXT, st.none() | TEXT)
PREVIOUS = st.builds(Previous, VERSIONS, st.dictionaries(ADDRESSES, VERSIONS, max_size=2))
BAD_PREVIOUS = "has a `previous` that is not a version and its time"
BAD_PUBLISHER = "has a `publisher` that is not a stack or a root"
BAD_FIELD = "has a field that is missing, unknown or of the wrong type"
LOCK = render_lock(
    Lock(account="1", region="r", entries={Address("ssm", "/a"): Entry(type="String", version="1", value="x")})
).decode()


@given(st.dictionaries(ADDRESSES, ENTRIES, max_size=4), st.dictionaries(TEXT, ADDRESSES, max_size=2))
def test_a_lock_round_trips_with_one_line_an_entry_in_any_order(tmp_path_factory, entries, keys):
    lock = Lock(account="1", region="r", entries=entries, keys=keys)
    path = tmp_path_factory.getbasetemp() / "lock.json"
    path.write_bytes(render_lock(lock))
    assert read_lock(path, env="prod") == lock
    assert path.read_bytes().count(b'\n\n    "') == len(entries) + len(keys)
    assert (
        render_lock(Lock(account="1", region="r", entries=dict(reversed(entries.items())), keys=keys))
        == path.read_bytes()
    )


@given(st.dictionaries(ADDRESSES, st.tuples(ENTRIES, st.booleans(), st.booleans(), st.none() | PREVIOUS), max_size=4))
def test_holds_marks_and_previous_versions_round_trip(rows):
    lock = Lock(
        account="1",
        region="r",
        entries={address: entry for address, (entry, *_) in rows.items()},
        held=frozenset(address for address, (_, is_held, _, _) in rows.items() if is_held),
        by_override=frozenset(address for address, (_, _, is_marked, _) in rows.items() if is_marked),
        previous={address: version for address, (*_, version) in rows.items() if version},
    )
    assert parse_lock(render_lock(lock).decode(), Path("lock.json"), env="prod") == lock


@given(st.frozensets(st.text(), max_size=4))
def test_tasks_round_trip(tasks):
    lock = Lock(account="1", region="r", tasks=tasks)
    assert parse_lock(render_lock(lock).decode(), Path("lock.json"), env="prod") == lock


@given(st.dictionaries(ADDRESSES, st.tuples(ENTRIES | st.just(ABSENT), st.none() | PUBLISHERS), max_size=4))
def test_publishers_round_trip(rows):
    entries = {address: entry for address, (entry, _) in rows.items()}
    publishers = {address: publisher for address, (_, publisher) in rows.items() if publisher}
    lock = Lock(account="1", region="r", entries=entries, publishers=publishers)
    assert parse_lock(render_lock(lock).decode(), Path("lock.json"), env="prod") == lock


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        *(
            ('"x"}', f'"x", "publisher": {text}}}', f"lock.json:7: the lock is damaged: ssm:/a {BAD_PUBLISHER}")
            for text in ('"net"', '"script boot"', '"stack "', "null", "true", '["stack net"]')
        ),
        *(
            ('"x"}', f'"x", "recreated": {text}}}', f"lock.json:7: the lock is damaged: ssm:/a {BAD_FIELD}")
            for text in ('"true"', "1", "null")
        ),
        ('"format": 2', '"format": 3', "lock.json: the lock has format 3, and this parambridge reads up to format 2"),
        *(
            ('"x"}', f'"x", "previous": {record}}}', f"lock.json:7: the lock is damaged: ssm:/a {BAD_PREVIOUS}")
            for record in (
                '"1"',
                "null",
                "[]",
                "{}",
                '{"version": "1", "dropped": {"ssm:/b": 1}}',
                '{"version": 1}',
                '{"version": "1", "value": "x"}',
            )
        ),
        ('"x"}', '"x"},\n"ssm:/a": {"type": "Absent"}', "lock.json:8: the lock is damaged: ssm:/a is there twice"),
        ('"version": "1", ', "", "lock.json:7: the lock is damaged: ssm:/a has no version number"),
        ('"x"', "5", f"lock.json:7: the lock is damaged: ssm:/a {BAD_FIELD}"),
        ('"x"}', '"x"', "lock.json:12: the lock is damaged: not valid JSON (Expecting ',' delimiter)"),
        ('"format": 2', '"format": "2"', "lock.json:2: the lock is damaged: format is not a format's number"),
        ('"keys"', '"other"', "lock.json: the lock is damaged: it does not have a lock's fields"),
    ],
)
def test_a_damaged_lock_is_refused(tmp_path, monkeypatch, old, new, message):
    monkeypatch.chdir(tmp_path)
    Path("lock.json").write_text(LOCK.replace(old, new))
    with pytest.raises(BridgeError) as caught:
        read_lock(Path("lock.json"), env="prod")
    assert caught.value.problems[0].summary == message


def test_the_format_1_samples_open_whole(project):
    manifest = str(SAMPLES / "params.yaml")
    result = project.external(env="prod", region="us-east-1", manifest=manifest, keys="*", frozen="true")
    assert {key: text for key, text in result.items() if "." not in key and key[0] != "_"} == {
        "Boot": "#!/bin/sh\necho db.internal\n",
        "Encoded": "#!/bin/sh\necho hello\n",
        "Far": "far",
        "Fixed": "1.0",
        "FlagsDarkMode": "on",
        "Host": "db.internal",
        "Image": "ami-0123456789abcdef0",
        "Ips": "10.0.0.0/24,10.0.1.0/24",
        "Layer": "arn:aws:lambda:us-east-1:012345678901:layer:deps:4",
        "Release": "1.1",
        "Size": "m5.large",
        "Subnets": "subnet-1,subnet-2",
        "Timeout": "30",
        "VpcId": "vpc-1",
        "Zone": "Z1",
        "Zones": "a,b",
    }
    assert [result[f"{key}.ref"] for key in ("Token", "Hook", "Password", "Previous")] == [
        "{{resolve:ssm-secure:/app/token:2}}",
        "{{resolve:ssm:/app/hook:1}}",
        "{{resolve:secretsmanager:app/db:SecretString:password::00000000-0000-4000-8000-000000000002}}",
        "{{resolve:secretsmanager:app/db:SecretString:::00000000-0000-4000-8000-000000000001}}",
    ]
    path = SAMPLES / "locks" / "prod.us-east-1.json"
    assert result["Boot.base64"] in path.read_text()
    assert render_lock(read_lock(path, env="prod")) == path.read_bytes()
