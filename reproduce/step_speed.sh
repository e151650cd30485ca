#!/usr/bin/env bash
# The time of a training step, beside its plain form and fairlearn's. Options: [--out DIR]
source "$(dirname "$0")/environment.sh"
install_requirements tests/requirements.txt
exec "$python" -m fairgan_keras.experiments.step_speed "$@"
