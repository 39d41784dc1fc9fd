"""The arithmetic of pacing, on a clock that the test holds."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.store import Bucket
from bridge.aws.rate_limit import DEFAULT_RATE, RateLimit, SharedRateLimit, wait_for_turn
from bridge.cli.group import parambridge
from tests.support.store import IDENTITY, write_keys
from tests.support.wire import failure


def test_the_default_is_20_a_second_with_no_burst():
    rate_limit = RateLimit(DEFAULT_RATE)
    assert [rate_limit.delay(100) for _ in range(80)] == pytest.approx([n / 20 for n in range(80)], abs=1e-9)


def test_a_chosen_rate_is_even_and_a_pause_saves_nothing_up():
    rate_limit = RateLimit(4)
    assert [rate_limit.delay(now) for now in (0, 0, 0, 60, 60)] == [0, 0.25, 0.5, 0, 0.25]


@given(st.lists(st.sampled_from([0] * 20 + [0.01, 0.3, 5]), min_size=100, max_size=400))
def test_however_calls_arrive_they_leave_within_half_of_the_quota(gaps):
    rate_limit, quota, now = RateLimit(DEFAULT_RATE), Bucket(rate=20, burst=1.001), 0
    for gap in gaps:
        now += gap
        assert quota.take(now + rate_limit.delay(now))


def test_throttling_halves_the_rate_once_a_second_and_the_first_half_is_not_taken_back():
    rate_limit, rates = RateLimit(DEFAULT_RATE), []
    for now in (0, 0.5, 1):
        rate_limit.throttled(now)
        rates.append(rate_limit.rate)
    assert rates == [10, 10, 5]
    assert [rate_limit.delay(9), rate_limit.delay(9)] == pytest.approx([0, 1 / 5])
    for now in range(2, 50):
        rate_limit.throttled(now)
    assert rate_limit.rate == 2
    for _ in range(100):
        rate_limit.answered()
    assert rate_limit.rate == 10


def test_a_call_that_was_waiting_at_a_throttle_books_again_at_the_new_rate(temporary, monkeypatch):
    monkeypatch.setattr("bridge.aws.rate_limit.time", SimpleNamespace(monotonic=lambda: 0, time=lambda: 0))
    rate_limit, slept = RateLimit(20), []
    rate_limit.delay(0)

    def sleep(seconds):
        slept.append(seconds)
        rate_limit.throttled(0)

    wait_for_turn(rate_limit, SharedRateLimit(20, "a"), sleep)
    assert slept == pytest.approx([1 / 20, 1 / 10, 0])


def test_throttling_never_raises_a_slow_rate():
    rate_limit = RateLimit(0.5)
    rate_limit.throttled(0)
    assert rate_limit.rate == 0.5


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return tmp_path


def test_processes_share_a_rate_limit_by_its_name(temporary):
    one, two, elsewhere = SharedRateLimit(20, "a"), SharedRateLimit(20, "a"), SharedRateLimit(20, "b")
    delays = [rate_limit.delay(100, rate) for rate_limit, rate in ((one, 20), (two, 20), (one, 10))]
    assert delays == pytest.approx([0, 1 / 20, 1 / 20 + 1 / 10], abs=1e-9)
    assert elsewhere.delay(100, 20) == 0


def test_a_clock_that_was_set_back_holds_no_call_up(temporary):
    rate_limit = SharedRateLimit(4, "a")
    assert [rate_limit.delay(now, 4) for now in (9000, 100, 100)] == [0, 0, 0.25]


def test_a_limit_that_cannot_be_shared_stops_nothing_and_follows_no_link(temporary):
    rate_limit = SharedRateLimit(4, "a")
    rate_limit.delay(0, 4)
    (file,) = temporary.glob("*.pace")
    file.unlink()
    file.symlink_to(temporary / "mine")
    assert ([rate_limit.delay(0, 4), rate_limit.delay(0, 4)], (temporary / "mine").exists()) == ([0, 0], False)


@pytest.fixture
def booked(project, monkeypatch):
    """Runs `lock` in-process, and gives the rates at which each rate limit booked its calls."""

    def run(*flags):
        rates = {}
        monkeypatch.setattr(
            RateLimit, "delay", lambda rate_limit, now: rates.setdefault(rate_limit, []).append(rate_limit.rate) or 0
        )
        monkeypatch.setattr(SharedRateLimit, "delay", lambda rate_limit, now, rate: 0)
        monkeypatch.chdir(project.folder)
        assert parambridge.main(["lock", "--all", *flags], standalone_mode=False) == 0
        return sorted(rates.values())

    return run


@pytest.mark.parametrize(
    ("settings", "flags", "rate"), [("", [], 20), ("max_rate: 5", [], 5), ("max_rate: 5", ["--max-rate", "2.5"], 2.5)]
)
def test_the_flag_wins_over_the_manifest_and_each_region_has_one_rate_limit(
    project, store, booked, settings, flags, rate
):
    write_keys(project, 20, envs=["dev", "prod"], regions=["us-east-1", "eu-west-1"], settings=settings)
    assert booked(*flags) == [[rate] * 4, [rate] * 4]


def test_profiles_share_a_rate_limit_only_if_they_share_an_account(project, store, booked, monkeypatch):
    keys = "".join(f"[{name}]\naws_access_key_id = {name}\naws_secret_access_key = x\n" for name in "abc")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(project.write("credentials", keys)))
    other = (200, IDENTITY.replace("123456789012", "210987654321"))
    store.fault = lambda call: other if (call.service, call.access_key) == ("sts", "c") else None
    write_keys(project, 1, envs="abc")
    for name in "abc":
        project.replace("params.yaml", f"  {name}: {{", f"  {name}: {{profile: {name}, ")
    assert booked() == [[20], [20, 20]]


def test_a_retry_is_rate_limited_and_after_throttling_more_slowly(project, store, booked):
    answers = iter([failure("ThrottlingException")])
    store.fault = lambda call: next(answers, None) if call.service == "ssm" else None
    write_keys(project, 1)
    assert booked() == [[20, 10]]


def test_two_runs_book_their_calls_in_one_queue(project, store, temporary):
    write_keys(project, 1)
    for _ in range(2):
        project.run("update", "--all", env={"TMPDIR": str(temporary)})
    assert len(list(temporary.glob("*.pace"))) == 1


@pytest.mark.parametrize("rate", ["0", "nan", "fast"])
def test_a_rate_that_is_no_rate_is_refused(project, rate):
    write_keys(project, 1)
    assert "Invalid value for '--max-rate'" in project.run("lock", "--all", "--max-rate", rate, expect=2).stderr
