#!/usr/bin/env bash
# Accuracy, gap, time and memory beside fairlearn and AIF360. Options: [--out DIR]
source "$(dirname "$0")/environment.sh"
install_requirements reproduce/peers.txt
exec "$python" -m fairgan_keras.experiments.benchmark "$@"
