# Sourced by the other scripts: sets $python to the checkout's .venv, and makes that if need be.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=$root/.venv/bin/python
export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}

# TensorFlow has no build for a Python newer than the one in .python-version.
make_environment() {
  local wanted interpreter
  wanted=$(tr -d '[:space:]' < "$root/.python-version")
  has_version() { [[ $("$1" --version 2>/dev/null) == "Python $wanted".* ]]; }
  # From the checkout, where pyenv reads that file too.
  cd "$root"
  if has_version "$python"; then
    [ -x .venv/bin/pip ] || "$python" -m ensurepip --default-pip >&2
    return
  elif [ -x "$python" ] && [ ! -e .venv/installed-requirements.txt ]; then
    echo "$root/.venv is not Python $wanted, and these scripts did not make it. Move it away." >&2
    return 1
  fi
  for interpreter in ${PYTHON:+"$PYTHON"} "python$wanted" python3; do
    has_version "$interpreter" && "$interpreter" -m venv --clear .venv && return
  done
  echo "Python $wanted is needed. Install it, or set PYTHON to it." >&2
  return 1
}

# Installs a requirements file, unless this very version of it is installed already.
install_requirements() {
  local installed=$root/.venv/installed-${1//\//-}
  cmp -s "$root/$1" "$installed" && return
  echo "Installing $1 into .venv" >&2
  "$python" -m pip install --quiet --requirement "$root/$1"
  cp "$root/$1" "$installed"
}

# TensorFlow's CPU build is pinned because it is small. Beside an NVIDIA GPU, the same release with
# CUDA takes its place. The two share their files, so the first must go.
use_the_gpu() {
  local release installed=$root/.venv/installed-for-the-gpu
  cmp -s "$root/requirements.txt" "$installed" && return
  release=$(sed -n 's/^tensorflow==\([^;]*\);.*/\1/p' "$root/requirements.txt")
  echo "Installing TensorFlow $release with CUDA into .venv" >&2
  "$python" -m pip uninstall --quiet --yes tensorflow-cpu tensorflow
  "$python" -m pip install --quiet --constraint "$root/requirements.txt" "tensorflow[and-cuda]==$release"
  cp "$root/requirements.txt" "$installed"
}

(make_environment)
install_requirements requirements.txt
if [ "$(uname -s)" = Linux ] && [[ $(nvidia-smi --list-gpus 2>/dev/null) == GPU* ]]; then
  use_the_gpu
fi
