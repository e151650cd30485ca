#!/usr/bin/env bash
# The validation runs behind the settings that the paper leaves open.
# Options: [--datasets adult bank celeba fashion] [--out DIR]
source "$(dirname "$0")/environment.sh"
exec "$python" -m fairgan_keras.experiments.choices "$@"
