PYTHON ?= $(firstword $(shell for p in python3.11 python3.12 python3.13 python3; do $$p -V >/dev/null 2>&1 && echo $$p; done))
BIN := .venv/bin
GPU ?= $(shell nvidia-smi -L >/dev/null 2>&1 && echo yes)
EXTRA := $(if $(filter yes,$(GPU)),all-gpu,all)
PIP := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: help install demo lint test soak bench constraints up up-gpu down

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-12s %s\n", $$1, $$2}' Makefile

install: .venv/.installed ## Install Sterling in .venv

.venv/.installed: pyproject.toml constraints.txt
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(if $(filter yes,$(GPU)),,sh infra/cpu-torch.sh $(BIN)/pip constraints.txt)
	$(PIP) --editable '.[$(EXTRA)]'
	@touch $@

.venv/.dev: .venv/.installed
	$(PIP) --editable '.[$(EXTRA),dev]'
	@touch $@

demo: install ## Label the example pool and show the export
	$(BIN)/sterling demo demo

lint: .venv/.dev ## Check format, lint, types and import contracts
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint ## All of lint, then every test, on real Postgres, Redis and Chromium
	sh infra/test-programs.sh
	$(BIN)/python -m compileall -q shared services  # once, and not in each of the tests' processes
	PATH="$(CURDIR)/$(BIN):$$PATH:$(CURDIR)/.venv/tools/bin" $(BIN)/pytest -n 2 --dist loadfile $(TESTS)

soak: .venv/.dev ## Run campaigns through 100 random faults, and one through 100 rounds
	sh infra/test-programs.sh
	$(BIN)/pytest -s -m soak

bench: .venv/.dev ## Time Sterling beside its peers, and at a million posts: make bench DATA=FOLDER
	@test -d "$(DATA)" || { echo "Name the data folder: make bench DATA=FOLDER (see docs/speed.md)"; exit 1; }
	$(PIP) --editable '.[bench]'
	$(BIN)/python benchmarks/model_speed.py "$(DATA)"
	$(BIN)/python benchmarks/small_text_peer.py "$(DATA)/goemotions" --round --epochs 1 --max-length 48
	$(BIN)/python benchmarks/scale.py "$(DATA)" --posts 50000 --plain
	$(BIN)/python benchmarks/scale.py "$(DATA)" --posts 1000000 --texts 100000

constraints: ## Record the versions in .venv as the tested ones
	$(BIN)/pip list --format=freeze --exclude-editable --exclude pip --exclude setuptools | sed 's/+cpu$$//' >constraints.txt

up: ## Start the services under Docker
	docker compose up --build --wait

up-gpu: ## The same, with the trainer and inference on an NVIDIA GPU
	docker compose -f docker-compose.yml -f infra/compose.gpu.yml up --build --wait

down: ## Stop them; the data stays
	docker compose down
