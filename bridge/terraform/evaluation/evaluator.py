"""Evaluate the language's expressions. What names refer to is left to a subclass."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import TypeVar

from bridge.terraform.evaluation.conversion import unified
from bridge.terraform.evaluation.functions import TAKE_UNKNOWN, call
from bridge.terraform.evaluation.operators import ARITHMETIC, COMPARISONS, member_of
from bridge.terraform.evaluation.values import (
    ENV,
    REGION,
    SURROGATE,
    BlockInstance,
    Cause,
    HclValue,
    InvalidValue,
    ListValue,
    SetValue,
    UnknownValue,
    as_bool,
    as_text,
    is_normalized,
    known,
    unsupported,
)
from bridge.terraform.hcl.nodes import (
    Access,
    Array,
    ExpandedCall,
    Expression,
    For,
    FunctionCall,
    Literal,
    Name,
    Object,
    Splat,
    StringTemplate,
    Unparsed,
    split_reference,
)

_Subject = TypeVar("_Subject")
_MAX_STEPS = 100_000
_GIVE_BOOL = {"==", "!=", "!", "&&", "||", "can", "contains", "startswith", "endswith", "strcontains", *COMPARISONS}
_GIVE_NUMBER = {"length", "tonumber", *ARITHMETIC}


def members_of(collection: HclValue) -> list[tuple[HclValue, HclValue]]:
    """The keys and values that a `for` goes through."""
    match known(collection):
        case dict(members):
            return [(name, members[name]) for name in sorted(members)]
        case SetValue() as items:
            return [(item, item) for item in items]
        case list(items):
            return [(Decimal(index), item) for index, item in enumerate(items)]
    raise InvalidValue("a for is given something other than a collection")


@dataclass(slots=True)
class _Progress:
    """The state of the evaluation under way. Scopes that are made from one another share it."""

    depth: int = 0
    steps: int = 0
    bound: Mapping[str, HclValue] = field(default_factory=dict)  # by the `for` expressions around
    doubt: UnknownValue | None = None  # why Terraform may raise an error where we have a value


@dataclass(frozen=True, kw_only=True, eq=False)
class ExpressionEvaluator(ABC):
    """Evaluates expressions. A subclass says what names refer to."""

    root: Path
    env: str
    region: str | None = None  # where the environment has only one
    may_read: Callable[[Path], bool] = lambda _: False  # is given an absolute path, which need not exist
    _progress: _Progress = field(default_factory=_Progress, repr=False)

    @abstractmethod
    def _referenced(self, start: str, steps: list[Access]) -> tuple[HclValue, list[Access]]:
        """The value that a reference starts with, and the accesses that are left."""

    def text(self, expression: Expression) -> str:
        return as_text(self.value(expression))

    def filled(self, value: HclValue) -> str:
        """The value as text, with the target filled in."""
        text = as_text(value).replace(ENV, self.env).replace(REGION, self.region or REGION)
        if SURROGATE.search(text):
            raise UnknownValue("it takes the region or the account apart, or chooses by it")
        return text

    def spend(self, steps: int = 1) -> None:
        self._progress.steps += steps
        if self._progress.depth and self._progress.steps > _MAX_STEPS:
            raise UnknownValue("it takes too many steps to work out", cause=Cause.UNSUPPORTED)

    def may_fail(self, why: UnknownValue) -> None:
        self._progress.doubt = self._progress.doubt or why

    def value(self, expression: Expression) -> HclValue:
        """Raises UnknownValue; `attempt` returns it instead."""
        return self._bounded(self._evaluated, expression)

    def _bounded(self, evaluate: Callable[[_Subject], HclValue], subject: _Subject) -> HclValue:
        """The outermost call starts the count of steps."""
        progress = self._progress
        if not progress.depth:
            progress.steps, progress.doubt = 0, None
        progress.depth += 1
        try:
            self.spend()
            return evaluate(subject)
        except RecursionError:
            if progress.depth > 1:
                raise
            raise UnknownValue("it depends on itself, or on too long a chain of values") from None
        finally:
            progress.depth -= 1

    def attempt(self, expression: Expression) -> HclValue:
        try:
            return self.value(expression)
        except UnknownValue as unknown:
            return unknown.plain()

    def _evaluated(self, expression: Expression) -> HclValue:
        match expression:
            case Literal(value=value) if not isinstance(value, str) or is_normalized(value):
                return value
            case Access():
                return known(self._accessed(*split_reference(expression)))
            case Name(name=name) if name in self._progress.bound:
                return known(self._progress.bound[name])
            case StringTemplate(operands=(lone,)):
                return self.value(lone)
            case StringTemplate(operands=parts):
                return as_text("".join(map(self._interpolated, parts)))
            case Array(operands=items):
                return [self._member(item) for item in items]
            case Object():
                return {self.filled(self.value(key)): self._member(member) for key, member in expression.pairs}
            case FunctionCall(function="?", operands=(condition, yes, no)):
                return self._chosen(yes, no) if as_bool(self.value(condition)) else self._chosen(no, yes)
            case FunctionCall(function="&&" | "||" as operator, operands=sides):
                return self._logical(sides, decisive=operator == "||")
            case FunctionCall(function="try", operands=(_, *_) as options):
                for option in options:
                    if not isinstance(result := self._tried(option), InvalidValue):
                        return result
                raise InvalidValue(f"no argument of try() has a value: {result}")
            case FunctionCall(function="can", operands=(option,)):
                return not isinstance(self._tried(option), InvalidValue)
            case FunctionCall(function=function, operands=arguments):
                evaluate = self._member if function in TAKE_UNKNOWN else self.value
                return call(function, [evaluate(argument) for argument in arguments], self, self.root, self.may_read)
            case ExpandedCall(function=function, operands=(*first, last)):
                if isinstance(rest := self.value(last), list):
                    return call(function, [*map(self.value, first), *map(known, rest)], self, self.root, self.may_read)
            case For():
                return self._repeated(expression)
            case Splat():
                result = self._splatted(self.value(expression.collection), expression.keys, expression)
                for key in expression.later_keys:
                    result = self._step(result, key, expression)
                return known(result)
            case Unparsed(at=at):
                raise UnknownValue(f"it depends on {at}, which cannot be parsed", "mend that file", cause=Cause.FILE)
        raise unsupported("an expression that init does not evaluate")

    def _interpolated(self, part: Expression) -> str:
        if (value := self.value(part)) is None or isinstance(value, list | dict):
            raise InvalidValue(f"{part.source} is not text")
        return as_text(value)

    def _member(self, expression: Expression) -> HclValue:
        """An unknown member leaves the rest of a collection known, but an error does not."""
        try:
            return self.value(expression)
        except InvalidValue:
            raise
        except UnknownValue as unknown:
            self.may_fail(unknown)
            return unknown

    def _tried(self, expression: Expression) -> HclValue:
        """The value or the error, where Terraform is sure to agree on which."""
        progress = self._progress
        outer, progress.doubt = progress.doubt, None
        try:
            value = self.value(expression)
            known(progress.doubt)
            return value
        except InvalidValue as invalid:
            return invalid
        finally:
            progress.doubt = outer

    @contextmanager
    def _elsewhere(self) -> Iterator[None]:
        """Evaluate another block, whose expressions see no `for` or `try` that is around the reference."""
        progress = self._progress
        bound, doubt, progress.bound = progress.bound, progress.doubt, {}
        try:
            yield
        except InvalidValue as invalid:
            raise invalid.plain() from None
        finally:
            progress.bound, progress.doubt = bound, doubt

    def _chosen(self, arm: Expression, other: Expression) -> HclValue:
        """The result has the type that takes both arms."""
        value = self.value(arm)
        if isinstance(other, Literal) and other.value is None:
            return value
        progress = self._progress
        outer, progress.doubt = progress.doubt, None
        try:
            sample = self.value(other)
        except UnknownValue as unknown:
            if isinstance(unknown, InvalidValue) and _has_no_type_on_error(other):
                return value
            sample = _of_same_type(other)
            if type(sample) is not type(value) or value is None:
                sample = unknown
        finally:
            is_sure, progress.doubt = progress.doubt is None, outer  # an arm with an error converts nothing
        return known(unified([value, sample], self, is_sure=is_sure)[0])

    def _logical(self, sides: Sequence[Expression], *, decisive: bool) -> bool:
        values = [self.attempt(side) for side in sides]
        if not any(value is decisive for value in values):
            return (any if decisive else all)([as_bool(value) for value in values])
        if not all(isinstance(value, bool) for value in values):  # only newer versions pass over the other side
            self.may_fail(unsupported("an operand that may be an error"))
        return decisive

    def _accessed(self, start: Expression, steps: list[Access]) -> HclValue:
        if not isinstance(start, Name):
            value = self.value(start)
        elif start.name in self._progress.bound:
            value = self._progress.bound[start.name]
        else:
            with self._elsewhere():
                value, steps = self._referenced(start.name, steps)
        for step in steps:
            value = self._step(value, step.operands[1], step)
        return value

    def _step(self, collection: HclValue, key: Expression, whole: Expression) -> HclValue:
        if not isinstance(collection, BlockInstance):
            known(collection)
            index = self.value(key)
            if isinstance(collection, list) and isinstance(index, str):
                index = self.filled(index)
            return member_of(collection, index, self, whole.source)
        name = self.filled(self.value(key))
        if collection.doubt:
            self.may_fail(collection.doubt)
        try:
            with self._elsewhere():
                return collection.attribute(name)
        except UnknownValue as unknown:
            unknown = unknown.plain()
            if unknown.cause is Cause.OTHER and collection.cause is Cause.RESOURCE:
                unknown.cause = Cause.RESOURCE
            raise unknown from None

    def _splatted(self, value: HclValue, keys: Sequence[Expression | None], whole: Expression) -> HclValue:
        if value is None:  # a null list is an error, and any other null an empty tuple
            self.may_fail(unsupported("a splat over null"))
            return []
        items = value if isinstance(value, list) else [known(value)]
        results: list[HclValue] = []
        for item in items:
            self.spend()
            try:
                for number, key in enumerate(keys):
                    if key is None:
                        item = self._splatted(item, keys[number + 1 :], whole)
                        break
                    item = self._step(item, key, whole)
            except InvalidValue:
                raise
            except UnknownValue as unknown:
                self.may_fail(item := unknown)
            results.append(item)
        if isinstance(value, ListValue | SetValue):
            if not items and keys:  # Terraform still checks the keys against the items' type
                self.may_fail(unsupported("a splat over an empty list"))
            return ListValue(results)
        return results

    def _repeated(self, loop: For) -> HclValue:
        progress, outer = self._progress, self._progress.bound
        items: list[HclValue] = []
        groups: dict[str, list[HclValue]] = {}
        members = members_of(self.value(loop.collection))
        if loop.condition and not members:  # Terraform checks the condition even so
            self.may_fail(unsupported("a for over an empty collection"))
        try:
            for pair in members:
                progress.bound = {**outer, **dict(zip(loop.names, pair[-len(loop.names) :], strict=True))}
                if loop.condition and not as_bool(self.value(loop.condition)):
                    continue
                into = groups.setdefault(self.filled(self.value(loop.key)), []) if loop.key else items
                into.append(self._member(loop.result))
        finally:
            progress.bound = outer
        if loop.key is None:
            return items
        if loop.is_grouped:
            return {**groups}
        if any(len(group) > 1 for group in groups.values()):
            raise InvalidValue("a for gives one key twice")
        return {name: group[0] for name, group in groups.items()}


def _of_same_type(expression: Expression) -> HclValue:
    """A value of the expression's type, where its form tells that."""
    match expression:
        case StringTemplate(operands=(_, _, *_)):
            return ""
        case FunctionCall(function=function) if function in _GIVE_NUMBER:
            return Decimal(0)
        case FunctionCall(function=function) if function in _GIVE_BOOL:
            return False
    return None


def _has_no_type_on_error(expression: Expression) -> bool:
    is_call = isinstance(expression, FunctionCall) and expression.function.isalpha()
    return is_call or (isinstance(expression, Access) and isinstance(split_reference(expression)[0], Name))
