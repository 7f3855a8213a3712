# `make up-gpu`. A file of its own, since a device request fails on a machine without one.
x-gpu: &gpu
  resources:
    reservations:
      devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

services:
  trainer:
    image: sterling-trainer-gpu
    build: {target: trainer-gpu}
    environment: {STERLING_DEVICE: cuda}
    deploy: *gpu
  inference:
    image: sterling-inference-gpu
    build: {target: inference-gpu}
    environment: {STERLING_DEVICE: cuda}
    deploy: *gpu
