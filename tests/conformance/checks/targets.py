"""What ties a copy to its target."""

from tests.conformance.checks.references import taking
from tests.conformance.verdicts import Refuted, check, claim, control, is_rejected, refuted_by

_FAILED = "the rule of this check failed"
_ABOUT_RULES = rf"{_FAILED}|\brules?\b|AWS::AccountId|AWS::Region"
ACCOUNT = {"Ref": "AWS::AccountId"}


def _asserting(box, value, condition, **sections):
    rules = {"Target": {"Assertions": [{"Assert": condition, "AssertDescription": _FAILED}]}}
    return box.template(value, Rules=rules, **sections)


def _takes_only(box, template, own, other):
    """`template` makes one with a given result, whose rule asks for a given text."""
    box.stack.create(box.template("no rule"))
    control("a template with no rule", box.value(), "no rule")
    with refuted_by(_ABOUT_RULES):
        box.stack.update(template("own", own))
    claim("a rule that holds", box.value(expecting="own"), "own")
    if not is_rejected(_ABOUT_RULES, lambda: box.stack.update(template("other", other))):
        raise Refuted("a template deployed whose rule does not hold")
    claim("the refused update", box.value(), "own")
    return "the rule let its own target through, and refused another before anything changed"


@check("account-rule", creates="a stack and a parameter")
def account_rule(box):
    def template(value, account):
        return _asserting(box, value, {"Fn::Equals": [ACCOUNT, account]})

    return _takes_only(box, template, box.account.id, "999999999999")


@check("account-list", creates="a stack and a parameter")
def account_list(box):
    def template(value, account):
        declared = {f"Account{account}": {"Type": "CommaDelimitedList", "Default": f"{account},only"}}
        return _asserting(box, value, {"Fn::Contains": [{"Ref": f"Account{account}"}, ACCOUNT]}, Parameters=declared)

    return _takes_only(box, template, box.account.id, "999999999999")


@check("region-rule", creates="a stack and a parameter")
def region_rule(box):
    def template(value, region):
        return _asserting(box, value, {"Fn::Equals": [{"Ref": "AWS::Region"}, region]})

    return _takes_only(box, template, box.account.region, "xx-nowhere-1")


@check("transformed-rule", creates="a stack and a parameter")
def transformed_rule(box):
    def template(value, account):
        transforms = ["AWS::LanguageExtensions", "AWS::Serverless-2016-10-31"]
        return _asserting(box, value, {"Fn::Equals": [ACCOUNT, account]}, Transform=transforms)

    return _takes_only(box, template, box.account.id, "999999999999")


@check("previous-value", creates="a stack and a parameter")
def previous_value(box):
    box.stack.create(taking(box, Default="default"), Given="earlier")
    marked = taking(box, Default="default")
    marked["Resources"]["Result"]["Properties"]["Value"] = {"Fn::Sub": "still ${Given}"}
    box.stack.update(marked, Given=None)
    claim("UsePreviousValue", box.value(expecting="still earlier"), "still earlier")
    if not is_rejected(r"pattern|constraint", lambda: box.stack.plan(taking(box, AllowedPattern="other"), Given=None)):
        raise Refuted("a new constraint let the previous value through")
    return "the previous value outranked the Default, and a new constraint refused it"
