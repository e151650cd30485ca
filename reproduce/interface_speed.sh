#!/usr/bin/env bash
# The time of each interface, and of large fits. Options: [--out DIR]
source "$(dirname "$0")/environment.sh"
install_requirements reproduce/peers.txt
exec "$python" -m fairgan_keras.experiments.interface_speed "$@"
