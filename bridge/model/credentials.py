"""Whether a plain value may be a credential. Every command asks this one function."""

import re
from functools import lru_cache

_LONGEST_NAME = 256  # only the end of a longer one is read, which bounds the time
# Every name that `credential_names` accepts holds one of these. Most hold none, and need not wait for its patterns.
_STEMS = re.compile("pass|key|secret|token|cred|pw|psk|pepper|pat")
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
    if not _STEMS.search(name[-_LONGEST_NAME:].lower()):
        return False
    from bridge.model.credential_names import says_credential

    return says_credential(name[-_LONGEST_NAME:])
