data "aws_caller_identity" "provider" {}

data "aws_region" "provider" {}

locals {
  provider_account = data.aws_caller_identity.provider.account_id

  # From ec2.<region>.amazonaws.com: provider 5 has no `region` here, and provider 6 deprecates `name`.
  provider_region = split(".", data.aws_region.provider.endpoint)[1]
}

data "external" "this" {
  program = var.program

  query = {
    env      = var.env
    region   = coalesce(var.region, local.provider_region)
    manifest = var.manifest
    stack    = var.stack
    set      = jsonencode(var.parameters)
    account  = local.provider_account
    frozen   = var.frozen ? "true" : null
  }
}

locals {
  result = data.external.this.result

  # A result is never sensitive. No character of an override is joined on, but its sensitivity is.
  parameters = {
    for name, text in jsondecode(local.result["parameters"]) :
    name => "${substr(lookup(var.parameters, name, ""), 0, 0)}${text}"
  }

  # Terraform prints every value that a failed condition names, so each condition names one of these alone.
  name     = local.result["name"]
  region   = local.result["_region"]
  warnings = local.result["_warnings"]
}

resource "aws_cloudformation_stack" "this" {
  name          = local.name
  template_body = local.result["template_body"]
  parameters    = local.parameters

  capabilities       = var.capabilities
  iam_role_arn       = var.iam_role_arn
  notification_arns  = var.notification_arns
  on_failure         = var.on_failure
  policy_body        = var.policy_body
  tags               = var.tags
  timeout_in_minutes = var.timeout_in_minutes

  timeouts {
    create = var.timeouts.create
    update = var.timeouts.update
    delete = var.timeouts.delete
  }

  lifecycle {
    # The provider would delete the stack over any of these, and the name is unknown whenever the query has to wait.
    ignore_changes = [name, disable_rollback, on_failure, timeout_in_minutes]

    precondition {
      condition     = local.region == local.provider_region
      error_message = "The values are those of ${local.region}, but the AWS provider is in ${local.provider_region}. Give the module a provider in ${local.region}."
    }

    precondition {
      condition     = coalesce(var.account, local.provider_account) == local.provider_account
      error_message = "The stack is meant for account ${coalesce(var.account, local.provider_account)}, but the AWS provider is in ${local.provider_account}. Check the provider's credentials."
    }

    postcondition {
      condition     = self.name == local.name
      error_message = "The manifest names the stack ${local.name}, but Terraform manages ${self.name}. Check `env`, `stack` and the state. To delete that stack and create this one, use -replace."
    }
  }
}

check "warnings" {
  assert {
    condition     = local.warnings == ""
    error_message = "parambridge: ${local.warnings}"
  }
}
