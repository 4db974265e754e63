# Each target works alone, and makes the virtual environment that it needs.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
DEV := .venv/.dev
OFFLINE := not third_party and not install and not real_model
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: report lab test test-quick test-third-party test-install test-model lint demo pins

report: $(READY)
	@rm -rf build/report && mkdir -p build/report/data && cp -R data/demo build/report/data/demo
	@AUDITKIT_AUDIT=build/report/data/demo && export AUDITKIT_AUDIT && $(BIN)/auditkit pull $$AUDITKIT_AUDIT && \
	$(BIN)/jupyter nbconvert --log-level WARN --KernelManager.transport_encryption=auto \
		--execute --to markdown --no-input notebooks/report.ipynb \
		--output-dir build/report --output audit-spec
	@echo "Audit spec: build/report/audit-spec.md"

lab: $(READY)
	$(BIN)/auditkit lab -- $(LAB_ARGS)

test: test-quick
	$(BIN)/pytest -n 2 -m "(slow or browser) and $(OFFLINE)"

test-quick: $(DEV)
	$(BIN)/pytest -n 2 -m "not slow and not browser and $(OFFLINE)"

test-third-party: $(DEV)
	$(BIN)/pytest -m third_party

test-install: $(DEV)
	$(BIN)/pytest -m install

test-model: $(DEV) build/model-server/.ready
	$(BIN)/pytest -m real_model

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Rewrites what tests keep current: the demo's audit spec and the rule catalogue.
demo: $(DEV)
	$(BIN)/auditkit pull data/demo
	$(BIN)/auditkit report data/demo -o exports/demo/audit-spec.md
	$(BIN)/python docs/catalogue.py

pins: $(DEV)
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --all-extras -o requirements/dev.txt
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -c requirements/dev.txt -o requirements/run.txt

$(READY): pyproject.toml requirements/run.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q --disable-pip-version-check -r requirements/run.txt -e .
	@touch $@

$(DEV): $(READY) requirements/dev.txt
	$(BIN)/python -m pip install -q --disable-pip-version-check -r requirements/dev.txt
	@touch $@

# 5.6 GB, so it has an environment of its own and stays out of CI.
build/model-server/.ready: | $(DEV)
	$(BIN)/uv venv -q --allow-existing $(@D)
	$(BIN)/uv pip install -q --python $(@D)/bin/python "transformers[serving]==5.27.1" torch==2.16.0
	@touch $@
