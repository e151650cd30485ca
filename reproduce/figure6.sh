#!/usr/bin/env bash
# Figure 6, the fair auto-encoder. Options: [--seed N ...] [--as-printed] [--out DIR]
source "$(dirname "$0")/environment.sh"
exec "$python" -m fairgan_keras.fashion_ae "$@"
