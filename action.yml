name: dream memory checks
description: Check a coding agent's memory store and instruction files for faults and stale facts, with no model and no key.
branding:
  icon: moon
  color: purple
inputs:
  store:
    description: The store's folder, or several, one a line. By default the project's own.
    default: ""
  files:
    description: Instruction files in which a stale path fails, one a line. The project's own always give warnings.
    default: ""
  project:
    description: The checkout that the notes are about. By default the workspace.
    default: ""
  checks:
    description: Which gates to run, of `index` and `facts`.
    default: index facts
  strict:
    description: Whether warnings fail too.
    default: "false"
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.12"
        update-environment: false
    # Inputs go through the environment, so that none is ever read as shell.
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/action.sh"
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_STORE: ${{ inputs.store }}
        INPUT_FILES: ${{ inputs.files }}
        INPUT_PROJECT: ${{ inputs.project }}
        INPUT_CHECKS: ${{ inputs.checks }}
        INPUT_STRICT: ${{ inputs.strict }}
