#!/usr/bin/env bash
# Figure 5. Options: [--datasets adult bank celeba] [--repeats N] [--out DIR]
source "$(dirname "$0")/environment.sh"
exec "$python" -m fairgan_keras.experiments.figure5 "$@"
