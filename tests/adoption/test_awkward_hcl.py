"""Valid code that is spelled oddly gives the look-ups of its plain form."""

PLAIN = """
variable "env" { default = "dev" }
locals {
  app = "shop"
}
data "aws_ssm_parameter" "db" {
  count = 1
  name  = "/${local.app}/${var.env}/db"
}
locals {
  one = data.aws_ssm_parameter.db[0].value
  all = data.aws_ssm_parameter.db[*].arn
}
"""
AWKWARD = """
variable "env" { default = /* c */ "dev" }
locals {
  café = !!true ? trimspace(<<__DOC__
shop
__DOC__
  ) : "$${"
  sum = (1
    - 8)
}
data "aws_ssm_parameter" "db" {
  count = 1
  name  = "/ ${~ local
    .café}/${var.env ~} /db"
}
locals {
  one = [data.aws_ssm_parameter.db[0] # c
    .value]
  all = (data.aws_ssm_parameter.db
    [ * ].arn)
}
"""


def test_the_same_look_ups_at_their_own_lines(init):
    plain, awkward = init({"main.tf": PLAIN}), init({"main.tf": AWKWARD})
    assert (awkward.text, awkward.left) == (plain.text, plain.left)
    assert list(awkward.keys("dev").values()) == ["ssm:/shop/dev/db"]
    assert list(awkward.rows.values()) == list(plain.rows.values())
    [root] = awkward.adoption.roots
    assert [(row.at.line, row.old in AWKWARD) for row in root.replacements] == [(16, True), (18, True)]
    assert '  source   = "./modules/parambridge/parameters"\n' in root.module_block
