#!/usr/bin/env bash
# Installs Rasa Open Source 3.6 into a Python 3.10 environment of its own, and prints that environment's path.
# Rasa 3.6 does not run on Python 3.11, so it cannot share an environment with Betimes. Safe to run again.
set -euo pipefail

home="${BETIMES_RASA_ENV:-${XDG_CACHE_HOME:-$HOME/.cache}/betimes/rasa}"
# Newer python-socketio leaves Rasa's socket channel mute, and Rasa imports pkg_resources from setuptools.
packages=(rasa==3.6.21 "python-socketio<5.10" "setuptools<80")

if [ "$(cat "$home/installed" 2>/dev/null)" != "${packages[*]}" ]; then
    echo "Installing Rasa into $home (about 3 GB)." >&2
    # pyenv puts a python3.10 on PATH that runs only once that version is selected.
    if PYENV_VERSION=3.10 python3.10 -c "import ensurepip" 2>/dev/null; then
        PYENV_VERSION=3.10 python3.10 -m venv "$home"
    elif command -v micromamba >/dev/null; then
        micromamba create --yes --quiet --prefix "$home" --override-channels --channel conda-forge python=3.10 pip >&2
    else
        echo "Rasa 3.6 needs Python 3.10. Put python3.10 (with venv) or micromamba on PATH, and run this again." >&2
        exit 1
    fi
    # pip spends minutes resolving Rasa's dependencies; uv takes seconds.
    "$home/bin/python" -m pip install --quiet uv >&2
    "$home/bin/uv" pip install --quiet --no-cache --python "$home/bin/python" "${packages[@]}" >&2
    echo "${packages[*]}" >"$home/installed"
fi
echo "$home"
