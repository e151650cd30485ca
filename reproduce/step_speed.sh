#!/usr/bin/env bash
# The time of a training step, beside fairlearn's and PyTorch's. Options: [--out DIR]
source "$(dirname "$0")/environment.sh"
install_requirements reproduce/peers.txt
exec "$python" -m fairgan_keras.experiments.step_speed "$@"
