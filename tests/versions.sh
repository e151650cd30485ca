#!/usr/bin/env bash
# The tests on the `lowest` or the `newest` versions that setup.cfg allows, or by default on both.
# $PYTHON chooses the interpreter, and $PYTEST_ADDOPTS the tests.
source "$(dirname "$0")/../reproduce/environment.sh"
cd "$root"
"$python" -m pip install --quiet uv
for end in ${@:-lowest newest}; do
  case $end in
    lowest) resolution=lowest-direct ;;
    newest) resolution=highest ;;
    *) echo "Give lowest, newest or nothing." >&2 && exit 2 ;;
  esac
  place=.venv/$end
  "$python" -m uv venv --quiet --clear --seed --python "${PYTHON:-$python}" "$place"
  "$python" -m uv pip install --python "$place" --resolution $resolution \
    --requirements setup.cfg --extra test
  OMP_NUM_THREADS=1 "$place/bin/python" -m pytest --numprocesses 2 --dist worksteal
done
