name: parambridge
description: Install parambridge and run a command, with its report as the job summary.
inputs:
  command:
    description: >-
      What follows `parambridge`, such as `status --env prod`. Quotes group words as in a shell, but nothing is
      expanded. Leave it out to install only.
    default: ""
  working-directory:
    description: The folder to run the command in.
    default: .
  allow-differences:
    description: With `true`, the step passes on exit status 1, which means differences or findings.
    default: "false"
outputs:
  exit-status:
    description: The command's exit status. 0 is fine, 1 is differences or findings, and 2 is an error.
    value: ${{ steps.run.outputs.exit-status }}
  report:
    description: The path of a file that holds the command's standard output.
    value: ${{ steps.run.outputs.report }}
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false
    # Inputs reach the scripts only as variables, so no input can become shell code.
    - id: install
      shell: bash
      env:
        ACTION_PYTHON: ${{ steps.python.outputs.python-path }}
      # In a container job, this Python finds its own library only through LD_LIBRARY_PATH.
      run: |
        if [ "$(uname)" = Linux ]; then
          export LD_LIBRARY_PATH="${ACTION_PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
        "$ACTION_PYTHON" "$GITHUB_ACTION_PATH/scripts/action/install.py"
    - id: run
      if: inputs.command != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_PYTHON: ${{ steps.install.outputs.python }}
        ACTION_COMMAND: ${{ inputs.command }}
        ACTION_ALLOW_DIFFERENCES: ${{ inputs.allow-differences }}
      run: '"$ACTION_PYTHON" "$GITHUB_ACTION_PATH/scripts/action/run.py"'
