data "external" "decoded" {
  program = var.program
  query   = { decode = var.user_data }
}

locals {
  # A data source's result forgets that its query was sensitive. This empty text carries the mark over.
  mark = substr(var.user_data, 0, 0)
  text = "${local.mark}${data.external.decoded.result.text}"
  sha1 = "${local.mark}${data.external.decoded.result.sha1}"

  warnings = lookup(data.external.decoded.result, "_warnings", "")
}

check "warnings" {
  assert {
    condition     = local.warnings == ""
    error_message = "parambridge: ${local.warnings}"
  }
}

# It exists only so that a plan shows its text line by line. With `input`, the plan would also print all of the old
# text a second time, as `output`. Control characters are replaced, since some versions print them as they are.
resource "terraform_data" "text" {
  triggers_replace = replace(replace(local.text, "\r\n", "\u240d\n"), "/[\\x00-\\x08\\x0b-\\x1f\\x7f-\\x9f]/", "\ufffd")
}
