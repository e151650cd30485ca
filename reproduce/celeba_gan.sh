#!/usr/bin/env bash
# The lecture's FID and FD table. Options: [--preset cpu|paper] [--models NAME ...] [--out DIR]
source "$(dirname "$0")/environment.sh"
exec "$python" -m fairgan_keras.experiments.celeba_gan "$@"
