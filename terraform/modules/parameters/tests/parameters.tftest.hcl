variables {
  env      = "prod"
  manifest = "tests/fixture/params.yaml"
  frozen   = true # these tests have no AWS to check the lock against
}

run "gives_values_lists_and_versions" {
  command = plan

  variables {
    keys = ["DbHost", "Ips", "Token", "Size"]
  }

  assert {
    condition     = output.values == { DbHost = "db.internal", Ips = "10.0.0.0/24,10.0.1.0/24", Size = "010" }
    error_message = "The values must be text as typed, without the secret."
  }

  assert {
    condition     = output.lists == { Ips = tolist(["10.0.0.0/24", "10.0.1.0/24"]) }
    error_message = "A StringList must be a real list."
  }

  assert {
    condition     = output.versions == { DbHost = "3", Ips = "1", Token = "2" }
    error_message = "The versions must be the lock's."
  }

  assert {
    condition     = output.refs["Token"] == "{{resolve:ssm-secure:/app/token:2}}" && output.names["Token"] == "/app/token"
    error_message = "A secret must give its reference and its name."
  }

  assert {
    condition     = endswith(output.arns["DbHost"], ":parameter/app/host")
    error_message = "A parameter must give its ARN."
  }
}

run "gives_a_secret_without_its_value" {
  command = plan

  variables {
    keys = ["DbHost", "Token"]
  }

  assert {
    condition     = keys(output.secrets) == ["Token"] && output.secrets["Token"].type == "SecureString" && output.secrets["Token"].version == "2"
    error_message = "Only the secret must be among the secrets, at its locked version."
  }

  assert {
    condition     = output.value_from == { Token = output.secrets["Token"].arn } && output.wo_versions["Token"] >= 1
    error_message = "A secret must give its form for ECS, and a number."
  }
}

run "shows_warnings" {
  command = plan

  variables {
    keys = ["Timeout"]
  }

  expect_failures = [check.warnings]
}

run "refuses_no_keys" {
  command = plan

  variables {
    keys = []
  }

  expect_failures = [var.keys]
}

run "refuses_a_blank_key" {
  command = plan

  variables {
    keys = [""]
  }

  expect_failures = [var.keys]
}

run "refuses_an_account_that_lost_its_zero" {
  command = plan

  variables {
    account = 012345678901
  }

  expect_failures = [var.account]
}
