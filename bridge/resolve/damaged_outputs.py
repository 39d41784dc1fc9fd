"""CloudFormation gives `?` for each character of an output or an export that is not ASCII."""

import re

from bridge.model.problems import Position, Problem

_URL_UP_TO_QUERY = re.compile(r"""://[^\s?"',;]*\?(?=[\w.%\[\]-]+=)""")
_SCHEDULE = re.compile(r"cron\([^()?]* \? [^()?]*\)")


def may_be_damaged(text: str) -> bool:
    """Whether it has a `?` that is not a URL's or a schedule's. Text that is not ASCII has come through whole.

    >>> may_be_damaged("Z?rich"), may_be_damaged("https://example.com/?city=Bern"), may_be_damaged("Zürich?")
    (True, False, False)
    """
    return text.isascii() and "?" in _SCHEDULE.sub("", _URL_UP_TO_QUERY.sub("", text))


def damage_problem(key: str, at: Position) -> Problem:
    return Problem(
        at=at,
        message=f"{key} may be damaged: it has a ?, which CloudFormation gives for a character that is not ASCII",
        fix="pass the value through Parameter Store, or add `allow_question_marks: true` if the ? is meant",
    )
