#!/usr/bin/env bash
# Every check: style, types, the direction of imports, and the tests. Arguments go to pytest.
source "$(dirname "$0")/../reproduce/environment.sh"
install_requirements tests/requirements.txt
cd "$root"
"$python" -m ruff check .
"$python" -m ruff format --check .
"$python" -m mypy
.venv/bin/lint-imports
OMP_NUM_THREADS=1 "$python" -m pytest --numprocesses 2 --dist worksteal "$@"
