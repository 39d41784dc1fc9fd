"""The region and the credentials that a block reads with, and blanks for the parts that the user must give."""

import hashlib
import re
from contextlib import suppress

from bridge.terraform.evaluation.module_scope import ModuleScope, optional_text, origin_of
from bridge.terraform.evaluation.values import Cause, UnknownValue, text_or_none
from bridge.terraform.hcl.nodes import Access, Block, Expression, Object, StringTemplate, Unparsed

KEEP = "keep the data source"
OTHER_ACCESS = ("access_key", "assume_role_with_web_identity", "sse_customer_key")
# Around the name of one of an environment's vars. They are surrogates, so no UTF-8 file can contain one.
OPEN, CLOSE = "\ud803", "\ud804"
# Two blanks stand for the same value only if their digests are equal.
BLANK = re.compile(rf"{OPEN}(?P<stem>\w+)~(?P<digest>\w+){CLOSE}")
_DATA_REFERENCE = re.compile(r"data\.\w+\.([\w-]+)\.value")


class Refused(UnknownValue):
    """The data source is understood, and the manifest has no equivalent of it."""

    def __init__(self, reason: str, fix: str = KEEP, *, cause: Cause = Cause.NO_EQUIVALENT) -> None:
        super().__init__(reason, fix, cause=cause)


def connection_of(scope: ModuleScope, block: Block, *, with_blanks: bool = False) -> dict[str, str | None]:
    """The block's region, profile and role. What the default provider leaves unclear is None: the target's.

    `with_blanks` puts a blank in an aliased provider's profile or role for each part that is not known.
    """
    owner, provider = provider_of(scope, block)
    connection: dict[str, str | None] = dict.fromkeys(("region", "profile", "role_arn"))
    if provider:
        connection = {name: _setting(owner, provider, name, with_blanks=with_blanks) for name in connection}
    connection["region"] = optional_text(scope, block, "region") or connection["region"]
    return connection


def _setting(owner: ModuleScope, provider: Block, name: str, *, with_blanks: bool) -> str | None:
    try:
        holder = _role_block(provider) if name == "role_arn" else provider
        if holder is None or name not in holder.attributes:
            return None
        if with_blanks and name != "region" and is_aliased(owner, provider):
            stem = f"{optional_text(owner, provider, 'alias') or 'provider'}_{name}"
            return _text_with_blanks(owner, holder.attributes[name], stem)
        return optional_text(owner, holder, name)
    except UnknownValue as unknown:
        if is_aliased(owner, provider):
            raise Refused(f"the {name} of its provider is unclear: {unknown.reason}", unknown.fix) from None
        return None


def _parameter_read(scope: ModuleScope, expression: Expression) -> object:
    """The parameter whose value this is, if it is read with the shell's credentials, which every root shares."""
    match = re.fullmatch(r"data\.aws_ssm_parameter\.([\w-]+)\.value", expression.source)
    with suppress(UnknownValue):
        if match and (block := scope.module.declared.get(("data", "aws_ssm_parameter", match[1]))):
            is_own = names_credentials(provider_of(scope, block)[1])
            return None if is_own else (optional_text(scope, block, "name"), connection_of(scope, block)["region"])
    return None


def provider_of(scope: ModuleScope, block: Block) -> tuple[ModuleScope, Block | None]:
    return find_provider(scope, _alias(block.attributes.get("provider")))


def is_aliased(owner: ModuleScope, provider: Block | None) -> bool:
    """Whether it is another than the root's default provider. One that a called module configures is, too."""
    return provider is not None and ("alias" in provider.attributes or owner.caller is not None)


def names_credentials(provider: Block | None) -> bool:
    """Whether a provider has credentials of its own, even ones that cannot be evaluated."""
    return provider is not None and bool({"profile", "assume_role", *OTHER_ACCESS} & _settings(provider))


def hides_account(provider: Block) -> bool:
    """Whether it has credentials that neither a profile nor a plain `assume_role` block shows."""
    settings = _settings(provider)
    return not settings.isdisjoint(OTHER_ACCESS) or ("assume_role" in settings and not provider.of_kind("assume_role"))


def _settings(block: Block) -> set[str]:
    return {*block.attributes, *(inner.labels[0] if inner.labels else inner.kind for inner in block.blocks)}


def _alias(provider: Expression | None) -> str | None:
    return (provider and provider.source.strip('"').partition(".")[2]) or None


def find_provider(scope: ModuleScope, alias: str | None) -> tuple[ModuleScope, Block | None]:
    # What the caller passes comes first: older modules declare it with an empty block.
    if scope.caller:
        parent, call = scope.caller
        passed = call.attributes.get("providers")
        if isinstance(passed, Unparsed):
            raise UnknownValue(f"its provider depends on {passed.at}, which cannot be parsed", "mend that file")
        for inner, outer in passed.pairs if isinstance(passed, Object) else ():
            if inner.source.strip('"') == (f"aws.{alias}" if alias else "aws"):
                return find_provider(parent, _alias(outer))
    for block in scope.module.of_kind("provider"):
        if block.labels == ("aws",) and optional_text(scope, block, "alias") == alias:
            return scope, block
    if scope.caller and alias is None:
        return find_provider(scope.caller[0], None)
    if alias:
        raise UnknownValue(f"its provider aws.{alias} is declared in no file that could be read")
    return scope, None


def _role_block(provider: Block) -> Block | None:
    roles, settings = provider.of_kind("assume_role"), _settings(provider)
    is_plain = len(roles) == ("assume_role" in settings) and settings.isdisjoint(OTHER_ACCESS)
    if not is_plain or any("external_id" in role.attributes for role in roles):
        raise UnknownValue("it needs more than a profile and one role")
    return roles[0] if roles else None


def _text_with_blanks(scope: ModuleScope, expression: Expression, stem: str) -> str | None:
    """The text with a blank for each unknown part, or None if it is empty. `stem` names a blank for all of it."""
    with suppress(UnknownValue):
        return text_or_none(scope.value(expression))
    scope, expression = origin_of(scope, expression)

    def part_text(part: Expression) -> str:
        with suppress(UnknownValue):
            return scope.text(part)
        name = _DATA_REFERENCE.sub(r"data.\1", part.source).partition(".")[2]
        return _blank(scope, part, name if isinstance(part, Access) else f"{stem}_part")

    is_template = isinstance(expression, StringTemplate)
    return "".join(map(part_text, expression.operands)) if is_template else _blank(scope, expression, stem)


def _blank(scope: ModuleScope, expression: Expression, stem: str) -> str:
    name = "_".join(re.findall(r"[A-Za-z0-9]+", stem)[-8:]) or "part"
    scope, expression = origin_of(scope, expression)
    identity = _parameter_read(scope, expression) or _place(scope, expression)
    return f"{OPEN}{name}~{hashlib.sha256(ascii(identity).encode()).hexdigest()[:12]}{CLOSE}"


def _place(scope: ModuleScope, expression: Expression) -> object:
    """The same expression may have another value in another root, or in another call of a module."""
    calls = []
    while scope.caller:
        scope, call = scope.caller
        calls.append((call.labels, scope.instance.get("key"), scope.instance.get("index")))
    return str(scope.root), calls, expression.source
