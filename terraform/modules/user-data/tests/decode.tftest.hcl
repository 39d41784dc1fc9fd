run "gzip_inside_base64" {
  variables {
    user_data = base64gzip("#!/bin/sh\necho café\n")
  }

  assert {
    condition     = output.text == "#!/bin/sh\necho café\n" && output.sha1 == sha1(output.text)
    error_message = "The script or its hash did not come back."
  }
}

run "a_word_that_is_valid_base64" {
  variables {
    user_data = "test"
  }

  assert {
    condition     = output.text == "test"
    error_message = "Plain text was decoded."
  }
}

run "null_is_empty" {
  variables {
    user_data = null
  }

  assert {
    condition     = output.text == ""
    error_message = "Null did not give empty text."
  }
}

run "controls_are_shown_harmlessly" {
  variables {
    user_data = "#!/bin/sh\r\necho \u001b[2J\n"
  }

  assert {
    condition     = terraform_data.text.triggers_replace == "#!/bin/sh\u240d\necho \ufffd[2J\n" && output.text == var.user_data
    error_message = "A control character reaches the plan, or the output is not exact."
  }
}

run "an_empty_program_is_refused" {
  command = plan

  variables {
    program = []
  }

  expect_failures = [var.program]
}

run "base64_twice_is_a_warning" {
  variables {
    user_data = base64encode(base64encode("#!/bin/sh\necho hello\n"))
  }

  expect_failures = [check.warnings]
}
