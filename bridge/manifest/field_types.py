"""The base class of the manifest's pydantic models, and the types that their fields share.

Every scalar reaches a model as the text that was typed, and a blank as None. So `1.10` and `012` stay as they are,
and only a flag or a rate is ever converted. The text of a validator's ValueError follows the field's name in a message.
"""

import re
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
)

from bridge.manifest.names import REGION


class Section(BaseModel):
    """A section is a mapping of the manifest that has a fixed set of fields."""

    # `external` starts for each data block of a plan, so a model gets its validator only when it is first used.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def matching(pattern: re.Pattern[str] | str, what: str) -> AfterValidator:
    """Check text against a pattern.

    Unlike `Field(pattern=...)`, this says `what` is wanted, and gives editors no pattern.
    """

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {what}, not {text!r}")
        return text

    return AfterValidator(check)


def _as_list(written: object) -> object:
    return [written] if isinstance(written, str) else written


def _text_or_texts(written: object, validate: ValidatorFunctionWrapHandler) -> Any:
    """Give one error, where pydantic would give one for each member of the union."""
    try:
        return validate(written)
    except ValidationError:
        raise ValueError("must be text or a list of texts") from None


NonEmptyText = Annotated[str, Field(min_length=1)]
# An editor that checks the manifest against the schema reads 30 and true as a number and a boolean.
AnyText = Annotated[str, WithJsonSchema({"type": ["string", "number", "boolean"]})]
TextOrTexts = Annotated[AnyText | tuple[AnyText, ...], WrapValidator(_text_or_texts)]
Names = tuple[NonEmptyText, ...]
NameOrNames = Annotated[Names, BeforeValidator(_as_list, json_schema_input_type=str | list[str])]
Regions = tuple[Annotated[str, matching(REGION, "a region such as us-east-1")], ...]
