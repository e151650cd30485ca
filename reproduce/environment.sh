# Sourced by the other scripts: sets $python to the checkout's .venv, and makes that if need be.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=$root/.venv/bin/python
export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}

# Installs a requirements file, unless this very version of it is installed already.
install_requirements() {
  local installed=$root/.venv/installed-${1//\//-}
  cmp -s "$root/$1" "$installed" && return
  echo "Installing $1 into .venv" >&2
  if [ ! -x "$root/.venv/bin/pip" ]; then
    "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
      echo "Python 3.11 or newer is needed. Set PYTHON to one." >&2
      exit 1
    }
    "${PYTHON:-python3}" -m venv "$root/.venv"
  fi
  "$python" -m pip install --quiet --requirement "$root/$1"
  cp "$root/$1" "$installed"
}

install_requirements requirements.txt
