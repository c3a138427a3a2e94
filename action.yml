name: Packproof
description: Check an archive reader or writer against ordinary, damaged and hostile files.
branding:
  icon: package
  color: orange

inputs:
  args:
    description: >-
      Arguments for `packproof check`, quoted as for a POSIX shell. Nothing in them is expanded.
      Without them, the settings come from packproof.toml or pyproject.toml.
    default: ""
  working-directory:
    description: The folder to run in. Settings, commands and reports are relative to it.
    default: .
  sarif:
    description: A file for the problems as SARIF 2.1.0.
    default: ""
  junit:
    description: A file for the verdicts as JUnit XML.
    default: ""
  html:
    description: A file for the HTML report.
    default: ""

# Inputs reach the scripts only as environment variables, so no input can become code.
runs:
  using: composite
  steps:
    - name: Install Packproof
      shell: python
      run: |
        import os, subprocess, sys, venv

        if sys.version_info < (3, 11):
            sys.exit("Packproof needs Python 3.11 or later. Put actions/setup-python before this step.")
        # It stays off the job's PATH, and `--python` can still import what the job has installed.
        folder = os.path.join(os.environ["RUNNER_TEMP"], "packproof-venv")
        venv.create(folder, system_site_packages=True, symlinks=os.name != "nt", with_pip=True)
        python = os.path.join(folder, "Scripts" if os.name == "nt" else "bin", "python")
        sys.exit(subprocess.call([python, "-Im", "pip", "install", "-q", os.environ["GITHUB_ACTION_PATH"]]))

    - name: Run packproof check
      shell: python
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_JUNIT: ${{ inputs.junit }}
        INPUT_HTML: ${{ inputs.html }}
      run: |
        import os, shlex, subprocess, sys

        scripts = os.path.join(os.environ["RUNNER_TEMP"], "packproof-venv", "Scripts" if os.name == "nt" else "bin")
        command = [os.path.join(scripts, "packproof"), "check", "--markdown", os.environ["GITHUB_STEP_SUMMARY"]]
        for report in ("sarif", "junit", "html"):
            if path := os.environ.pop(f"INPUT_{report.upper()}", ""):
                command.append(f"--{report}={path}")
        try:
            command += shlex.split(os.environ.pop("INPUT_ARGS", "").replace("\\\n", ""))
        except ValueError as error:
            print(f"The input 'args' cannot be split into words: {error}.", file=sys.stderr)
            sys.exit(2)
        sys.exit(subprocess.call(command))
