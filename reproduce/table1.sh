#!/usr/bin/env bash
# Table 1. Options: [--datasets adult bank celeba] [--repeats N] [--as-printed | --end-to-end] [--out DIR]
source "$(dirname "$0")/environment.sh"
exec "$python" -m fairgan_keras.table1 "$@"
