#!/usr/bin/env bash
# Accuracy, gap, time and memory beside OxonFair, fairlearn, AIF360 and LightGBM. Try --help.
source "$(dirname "$0")/environment.sh"
install_requirements reproduce/peers.txt
exec "$python" -m fairgan_keras.experiments.benchmark "$@"
