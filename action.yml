name: ptxemu
description: Runs a command's CUDA kernels on the CPU, with every access checked. It fails if none was launched.
inputs:
  run:
    description: The command, for bash.
    required: true
  options:
    description: More options of `ptxemu exec`, parted by spaces.
    default: ""
  sarif:
    description: Where to write the findings as SARIF.
    default: ptxemu.sarif
runs:
  using: composite
  steps:
    - id: sources
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find CMake* cmake include src /etc/os-release -xtype f -print0 | sort -z | xargs -0 cat | sha256sum)
        echo "digest=${digest%% *}" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/ptxemu
        key: ptxemu-${{ runner.arch }}-${{ steps.sources.outputs.digest }}
    - name: Install ptxemu
      shell: bash
      run: |
        "$GITHUB_ACTION_PATH/scripts/packages"
        if [[ ! -x $RUNNER_TEMP/ptxemu/bin/ptxemu ]]; then
          "$GITHUB_ACTION_PATH/scripts/build"
          cmake --install "$GITHUB_ACTION_PATH/build" --prefix "$RUNNER_TEMP/ptxemu" > /dev/null
        fi
        echo "$RUNNER_TEMP/ptxemu/bin" >> "$GITHUB_PATH"
    # Now, since a job that fails saves nothing at its end.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/ptxemu
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - name: Run under ptxemu
      shell: bash
      env:
        COMMAND: ${{ inputs.run }}
        OPTIONS: ${{ inputs.options }}
        SARIF: ${{ inputs.sarif }}
      run: |
        read -rd '' -a options <<< "$OPTIONS" || true
        ptxemu exec --require-launches --sarif "$SARIF" "${options[@]}" -- bash -eo pipefail -c "$COMMAND"
