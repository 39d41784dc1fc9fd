"""Whether a plain value may be a credential. Every command asks this one function."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LONGEST_NAME = 256  # only the end of a longer one is read, which bounds the time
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
# Each match of the three above holds one of these. Most names hold none, and need not be split into words.
_STEMS = re.compile("pass|key|secret|token|cred|pw|psk|pepper|pat")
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
# Under a credential's name, such text says where the credential is, or is a setting.
_POINTER = re.compile(
    r"arn:[\w-]+:\S+|\{\{resolve:[^}]+\}\}|(?:alias|s3:/|/[a-z][a-z0-9_-]+)(?:/[\w.-]+)+"
    r"|(?i:true|false|yes|no|on|off|enabled|disabled|none)|\d{1,3}"
)

# What starts with one of these is a placeholder, which a script fills in later. %40 is an encoded character.
_LITERAL = r"""(?:[^\s$%<{*`"'\\@/;&]|%[2-7][0-9A-F])"""
_TEXTS = {
    "a URL with a password": re.compile(rf"://[^\s/:]*:{_LITERAL}[^\s/@?]*@|\w:{_LITERAL}[^\s:]*@tcp\("),
    "a private key": re.compile(
        r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY|LS0tLS1CRUdJTi\w{0,16}(?:UFJJVkFURS|BSSVZBVEUg|UklWQVRFIE)"  # in base64
    ),
    "a connection string with a password": re.compile(
        rf"(?i)(?:^|[;?&] ?|\b(?:user|host|dbname)=[\w.@-]{{1,255}} )"
        rf"(?:password|pwd|accountkey|sharedaccesskey|api[_-]?key|(?:access_)?token)={_LITERAL}"
    ),
    "an access token": re.compile(
        r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abpr]-|[sr]k_live_|whsec_|sk-(?:proj|ant)-)[\w-]{16}"
        r"|hooks\.slack\.com/services/\w+/\w+/\w|discord\.com/api/webhooks/\d+/\w"
    ),
}
_JSON_MEMBER = re.compile(rf'"([\w.-]{{2,64}})"\s*:\s*"({_LITERAL}[^"]*)"')
_SCRIPT = re.compile(r"(?i)#!|#cloud-|## template:|<powershell>|<script>|content-type:|mime-version:")
_VARIABLE = re.compile(rf"""(?m)^(?:export )?([\w.-]{{2,64}}) ?= ?["']?({_LITERAL}[^\s"']*)""")


def why_credential(*names: str, text: str | None = None, hidden_in: str | None = None) -> str | None:
    """The reason, which never quotes the text, or None.

    `names` are the value's: its key, its source, and what it is bound to. `hidden_in` is the NoEcho parameter or
    sensitive variable that it feeds.

    >>> why_credential("DbHost", "/shop/API_KEY")
    'the name /shop/API_KEY says so'
    >>> why_credential("DbUrl", text="postgres://app:pw@db/shop")
    'it holds a URL with a password'
    >>> why_credential("TokenTtl", "SecretArn", "KmsKeyId", text="30") is None
    True
    """
    if text == "":
        return None
    if hidden_in:
        return f"it feeds {hidden_in}, whose value is hidden"
    if (name := next(filter(_is_a_credentials_name, names), None)) and not _POINTER.fullmatch(text or ""):
        return f"the name {name} says so"
    return _why_text(text) if text else None


def _why_text(text: str) -> str | None:
    for kind, pattern in _TEXTS.items():
        if pattern.search(text):
            return f"it holds {kind}"
    settings = {"JSON with the field": _JSON_MEMBER}
    if "=" in text and not _SCRIPT.match(text):  # a script's own lines are in git already
        settings["the setting"] = _VARIABLE
    for kind, pattern in settings.items():
        for name, value in pattern.findall(text):
            if _is_a_credentials_name(name) and not _POINTER.fullmatch(value):
                return f"it holds {kind} {name}"
    return None


@lru_cache(maxsize=2**13)
def _is_a_credentials_name(name: str) -> bool:
    """A path's last part decides. `/db/password/prod` and `DbPassword2` are variants of one name."""
    if not _STEMS.search(name[-_LONGEST_NAME:].lower()):
        return False
    parts = map(_words_of, name[-_LONGEST_NAME:].split("/"))
    *folders, last = [part for part in parts if part] or [""]
    if _NOT_ONE.search(last):
        return False
    if _WEAK.search(last) or any(not _ABOUT.search(last, found.end()) for found in _STRONG.finditer(last)):
        return True
    return bool(folders and _FOLDER.fullmatch(folders[-1])) and not _ABOUT.search(last.removesuffix("key"))


@lru_cache(maxsize=2**10)  # most names share their folders
def _words_of(part: str) -> str:
    return _VARIANT.sub("", " ".join(_WORD.findall(part)).lower())
