#!/usr/bin/env bash
# Each shortcut beside the printed algorithm, on Adult. Options: [--out DIR]
source "$(dirname "$0")/environment.sh"
exec "$python" -m fairgan_keras.experiments.shortcuts "$@"
