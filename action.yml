name: ulpgate
description: Upload test, benchmark and coverage files to ulpgate, and fail the job on its verdict.
branding:
  icon: check-circle
  color: green

inputs:
  url:
    description: The server's address.
    required: true
  project:
    description: The project's slug.
    required: true
  token:
    description: The project's token.
    required: true
  files:
    description: Files or globs to upload, one a line. Leave it out to only ask for the verdict.
  suite:
    description: The suite that the files belong to.
  command:
    description: >-
      A command that writes the files. Its output and exit code are uploaded with them. With
      `gate: true`, it is run again if the verdict wants a second run of `suite`.
  exit-code:
    description: The exit code of the step that wrote the files, when there is no `command`.
  target:
    description: The hardware that the results are from.
  part:
    description: Which shard this is, such as 2/4.
  format:
    description: The files' format, where it is not detected.
  better:
    description: "`lower` or `higher`, where the files do not say."
  gate:
    description: Wait for the verdict, and fail unless it is `passed`.
    default: "false"
  timeout:
    description: The most seconds to wait for the verdict.
    default: "1800"
  commit:
    description: >-
      The commit that the files are from. Under `workflow_run`, give it for another run's artifacts.
  pr:
    description: The pull request's number, where the event does not give it.
  base:
    description: The commit to compare with, where the event and the checkout do not give it.
  python:
    description: A Python 3.11 or newer, with pip, for the client. Without it one is downloaded.

runs:
  using: composite
  steps:
    - id: python
      if: inputs.python == ''
      uses: actions/setup-python@v7
      with:
        python-version: "3.12"
        update-environment: false

    # The client needs only these, and none of the large packages of a server or a runner.
    - name: Install the client
      shell: bash
      env:
        PYTHON: ${{ inputs.python || steps.python.outputs.python-path }}
        DOWNLOADED: ${{ steps.python.outputs.python-path }}
      run: |
        # A downloaded Python finds its library only in the hosted runners' folder, or by this.
        if [ -n "$DOWNLOADED" ]; then
          export LD_LIBRARY_PATH="${DOWNLOADED%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
        "$PYTHON" -m pip install --quiet --disable-pip-version-check --upgrade \
          --target "$RUNNER_TEMP/ulpgate-client" \
          --constraint "$GITHUB_ACTION_PATH/requirements.lock" \
          defusedxml google-re2 httpx psutil pydantic rich typer

    - name: Upload and gate
      shell: bash
      # Inputs go through variables, so that none is ever read as shell code by accident.
      env:
        PYTHON: ${{ inputs.python || steps.python.outputs.python-path }}
        DOWNLOADED: ${{ steps.python.outputs.python-path }}
        ULPGATE_URL: ${{ inputs.url }}
        ULPGATE_PROJECT: ${{ inputs.project }}
        ULPGATE_TOKEN: ${{ inputs.token }}
        INPUT_FILES: ${{ inputs.files }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_EXIT_CODE: ${{ inputs.exit-code }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_PART: ${{ inputs.part }}
        INPUT_FORMAT: ${{ inputs.format }}
        INPUT_BETTER: ${{ inputs.better }}
        INPUT_GATE: ${{ inputs.gate }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_COMMIT: ${{ inputs.commit }}
        INPUT_PR: ${{ inputs.pr }}
        INPUT_BASE: ${{ inputs.base }}
      run: |
        # In a subshell, so that `command` never gets the client's libraries.
        client_python() (
          if [ -n "$DOWNLOADED" ]; then
            export LD_LIBRARY_PATH="${DOWNLOADED%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
          fi
          PYTHONPATH="$GITHUB_ACTION_PATH:$RUNNER_TEMP/ulpgate-client" "$PYTHON" -P "$@"
        )

        ulpgate() {
          client_python -m ulpgate "$1" --commit "$INPUT_COMMIT" ${INPUT_PR:+--pr "$INPUT_PR"} "${@:2}"
        }

        upload() {
          local files=() code=$INPUT_EXIT_CODE log="$RUNNER_TEMP/ulpgate.log"
          while read -r file; do
            if [ -n "$file" ]; then files+=("$file"); fi
          done <<< "$INPUT_FILES"
          if [ -n "$INPUT_COMMAND" ]; then
            code=0
            env -u ULPGATE_TOKEN -u PYTHON -u DOWNLOADED bash -eo pipefail -c "$INPUT_COMMAND" 2>&1 |
              tee "$log" || code=$?
            if [ "$code" != 0 ] || [ -z "$INPUT_FILES" ]; then files+=("$log"); fi
          fi
          ulpgate upload --suite "$INPUT_SUITE" --target "$INPUT_TARGET" --part "$INPUT_PART" \
            --base "$INPUT_BASE" --format "$INPUT_FORMAT" ${INPUT_BETTER:+--better "$INPUT_BETTER"} \
            ${code:+--exit-code "$code"} "$@" -- "${files[@]}"
        }

        wants_second_run() {
          { ulpgate gate --wait --suite "$INPUT_SUITE" --timeout "$INPUT_TIMEOUT" --json || true; } |
            client_python -I -c \
            'import json, sys; sys.exit(sys.argv[1] not in json.load(sys.stdin)["rerun"])' "$INPUT_SUITE"
        }

        if [ -n "$INPUT_FILES$INPUT_COMMAND" ]; then upload; fi
        if [ "$INPUT_GATE" != true ]; then exit 0; fi
        deadline=$((SECONDS + INPUT_TIMEOUT))
        if [ -z "$INPUT_COMMAND" ]; then
          ulpgate gate --wait --suite "$INPUT_SUITE" --timeout "$INPUT_TIMEOUT"
          exit
        fi
        if wants_second_run; then
          upload --run "$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT-second"
          deadline=$((SECONDS + INPUT_TIMEOUT))
        fi
        ulpgate gate --wait --timeout "$((deadline > SECONDS ? deadline - SECONDS : 0))"
