mock_provider "aws" {
  mock_data "aws_caller_identity" {
    defaults = { account_id = "123456789012" }
  }

  mock_data "aws_region" {
    defaults = { endpoint = "ec2.us-east-1.amazonaws.com" }
  }
}

variables {
  env      = "prod"
  stack    = "app"
  manifest = "tests/fixture/params.yaml"
  frozen   = true # these tests have no AWS to check the lock against
}

run "passes_the_locked_values_and_pins" {
  command = plan

  assert {
    condition     = output.name == "shop-prod-app" && output.parameters == { DbHost = "db.internal", Colour = "blue" }
    error_message = "The name must be the manifest's, and the parameters the lock's."
  }

  assert {
    condition     = strcontains(aws_cloudformation_stack.this.template_body, "/app/$${Colour}:2}}")
    error_message = "The reference must be pinned."
  }
}

run "pins_follow_an_override" {
  command = plan

  variables {
    parameters = { Colour = "green" }
  }

  assert {
    condition     = output.parameters["Colour"] == "green" && strcontains(output.template_body, "/app/$${Colour}:5}}")
    error_message = "The pin must be that of the name that the override makes."
  }
}

run "shows_warnings" {
  command = plan

  variables {
    stack      = "hidden"
    parameters = { Token = "none" }
  }

  expect_failures = [check.warnings]
}

run "refuses_values_of_another_region" {
  command = plan

  variables {
    env        = "global"
    region     = "eu-west-1"
    stack      = "hidden"
    parameters = { Token = "none" }
  }

  expect_failures = [aws_cloudformation_stack.this, check.warnings]
}

run "refuses_a_provider_in_another_account" {
  command = plan

  variables {
    account = "210987654321"
  }

  expect_failures = [aws_cloudformation_stack.this]
}

run "refuses_an_account_that_lost_its_zero" {
  command = plan

  variables {
    account = 012345678901
  }

  expect_failures = [var.account]
}

run "refuses_no_stack" {
  command = plan

  variables {
    stack = ""
  }

  expect_failures = [var.stack]
}

run "refuses_a_null_parameter" {
  command = plan

  variables {
    parameters = { Colour = null }
  }

  expect_failures = [var.parameters]
}

run "refuses_an_unknown_capability" {
  command = plan

  variables {
    capabilities = ["IAM"]
  }

  expect_failures = [var.capabilities]
}

run "refuses_an_unknown_on_failure" {
  command = plan

  variables {
    on_failure = "KEEP"
  }

  expect_failures = [var.on_failure]
}
