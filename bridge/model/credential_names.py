"""Whether a name says that its value is a credential. Only `why_credential` asks this."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_KEY_KINDS = (
    "api|secret|private|priv|access|encryption|signing|master|licen[cs]e|shared|auth|hmac|jwt|app|subscription|account"
    "|session|cookie|consumer|integration|write|aes|fernet|stripe|send ?grid|mailgun|twilio|open ?ai|anthropic|datadog"
)
# These name a credential wherever they stand, unless a later word says that the value is only about one.
_STRONG = re.compile(
    rf"(?:pass ?(?:word|wd|phrase|code)|\b(?:{_KEY_KINDS}) ?key|apikey|\b(?:client|webhook|jwt|signing) ?secret(?! key)"
    r"|\b(?:access|o?auth|api|bearer|refresh|bot) ?token)s?\b"
)
# These have other meanings too, so they count only as a name's last word.
_WEAK = re.compile(r"(?:secret|token|\b(?:credentials?|creds|(?:db|pg|smtp)?(?:pass|pwd|pw)|psk|pepper|pat))$")
_FOLDER = re.compile(r"(?:secret|password|credential|token|api ?key)s?")
_VARIANT = re.compile(
    r"(?:(?:^| )(?:value|string|text|json|base|b|v|raw|plain|old|new|current|previous|primary|secondary|ro|rw"
    r"|dev|development|test|qa|uat|stage|staging|prod|production|live))+$"
    r"| (?:for|of) .*"
)
_ABOUT = re.compile(
    r"\b(?:arn|id|name|username|user|email|alias|path|file|location|key|field|header|prefix|suffix|param|parameter|ssm"
    r"|ref|version|url|uri|endpoint|host|port|domain|region|account|bucket|table|queue|topic|function|lambda|role|stack"
    r"|store|source|provider|type|algorithm|format|pattern|regex|template|subject|message|policy|policie|length|size"
    r"|character|count|limit|attempt|retrie|min|max|minimum|maximum|ttl|age|expiry|expire|expiration|lifetime"
    r"|validity|duration|timeout|interval|second|minute|hour|day|rotation|schedule|reset|enabled|disabled|required?"
    r"|less|hint|description|scope|issuer|audience|authentication|complexity|strength|history|reuse|round|quota|burst"
    r"|plan|lifespan|unit|mode|strategy|link|page|dns)s?\b"
)
_NOT_ONE = re.compile(
    r"^(?:p )?(?:is|has|use|enable|disable|require|allow|rotate|manage|min(?! io)|max(?! mind))\b"
    r"|\b(?:kms|public|publishable)\b.*(?:key|token)|\b(?:allow|with) credentials|\bproxy pass$"
)


def says_credential(name: str) -> bool:
    """A path's last part decides. `/db/password/prod` and `DbPassword2` are variants of one name."""
    parts = map(_words_of, name.split("/"))
    *folders, last = [part for part in parts if part] or [""]
    if _NOT_ONE.search(last):
        return False
    if _WEAK.search(last) or any(not _ABOUT.search(last, found.end()) for found in _STRONG.finditer(last)):
        return True
    return bool(folders and _FOLDER.fullmatch(folders[-1])) and not _ABOUT.search(last.removesuffix("key"))


@lru_cache(maxsize=2**10)  # most names share their folders
def _words_of(part: str) -> str:
    return _VARIANT.sub("", " ".join(_WORD.findall(part)).lower())
