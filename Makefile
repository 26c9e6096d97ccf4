PYTHON ?= python3
DATA ?= ../shared
UV := .tools/bin/uv
INSTALLED := .venv/.installed
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: install demo test lint gen bench

install: $(INSTALLED)

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

$(INSTALLED): pyproject.toml uv.lock | $(UV)
	$(UV) sync --quiet --locked --inexact --extra local --compile-bytecode
	touch $@

demo: install
	chunkchef extract examples/invoice.pdf \
		--prompt "Extract the fields of this invoice." --schema examples/invoice-header.schema.json \
		--model local/HuggingFaceTB/SmolLM2-360M-Instruct

test: install
	pytest -n 2 --dist loadfile

lint: install
	ruff check
	ruff format --check
	mypy
	lint-imports
	python scripts/generate.py --imports-only
	buf lint

bench: install
	UV_PROJECT_ENVIRONMENT=.venv-peers $(UV) sync --quiet --locked --only-group peers --compile-bytecode
	python -m bench.speed $(DATA)

gen: install
	python scripts/generate.py
	python scripts/reference.py
