#!/bin/sh
# Usage: cpu-torch.sh PIP CONSTRAINTS
# PyPI's torch for Linux brings gigabytes of CUDA. This installs the CPU build first, so that pip keeps it:
# from where pip already looks if it is there, else from PyTorch's own index.
set -eu
[ "$(uname)" = Linux ] || exit 0
torch="$(grep '^torch==' "$2")+cpu"
"$1" install --quiet --no-deps "$torch" 2>/dev/null ||
  "$1" install --quiet --no-deps --index-url https://download.pytorch.org/whl/cpu "$torch"
