"""The plan that a user agrees to, and the table of results."""

import re
from collections import Counter
from datetime import datetime, timezone

from bridge import __version__
from tests.conformance.verdicts import HELD, NOT_TRIED, REFUTED

_ARN = re.compile(r"arn:\S+")  # a caller's ARN holds a person's name
_MARKUP = re.compile(r"[\\|`*_<>\[\]&@#~]")
_LONGEST_REASON = 400


def plan(account, prefix, checks):
    lines = [f"In the account {account.id}, in {_place(account)}, this creates, all named {prefix}...:", ""]
    lines += (f"  {each.id:<18} {each.creates}" for each in checks)
    lines += ["", "Stacks, standard parameters, roles, and functions and APIs that never run are free."]
    if any(each.is_paid for each in checks):
        lines.append("A secret and a bucket are not: for these minutes they should cost under one US cent.")
    lines += [
        "If the account has Parameter Store's higher throughput on, AWS bills the calls: a fraction of a cent.",
        "AWS may add its own free KMS key for Lambda or Secrets Manager, which cannot be deleted.",
        "Everything else is removed at the end, also after Ctrl-C. If the run is killed, this removes it:",
        f"  {removal_command(account, prefix)}",
    ]
    return "\n".join(lines)


def removal_command(account, prefix):
    return f"make conformance ACCOUNT={account.id} REGION={account.region} OPTIONS='--remove {prefix}'"


def leftovers(account, prefix, left):
    lines = ["These were not removed:", *(f"  {kind} {name}: {why}" for (kind, name), why in left.items())]
    return "\n".join([*lines, "To finish, mend that and run:", f"  {removal_command(account, prefix)}"])


def table(account, results):
    counts = Counter(each.verdict for each in results)
    summary = ", ".join(f"{counts[verdict]} {verdict}" for verdict in (HELD, REFUTED, NOT_TRIED))
    today = datetime.now(timezone.utc).date()
    lines = [f"parambridge {__version__} in {_place(account)}, {today}: {summary}.", ""]
    lines += ["| id | result | why |", "|---|---|---|"]
    lines += (f"| `{each.id}` | {each.verdict} | {_cell(each.reason, account.id)} |" for each in results)
    return "\n".join(lines)


def _place(account):
    return f"{account.region} on an emulator, not on AWS" if account.is_emulator else account.region


def _cell(text, account_id):
    text = _ARN.sub("ARN", text).replace(account_id, "ACCOUNT")
    text = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    return _MARKUP.sub(r"\\\g<0>", text[:_LONGEST_REASON])
