PYTHON ?= python3
ENV := .venv
BIN := $(CURDIR)/$(ENV)/bin
VENV := $(ENV)/installed
IMAGE_PYTHON_VERSION := $(shell sed -n 's/^ARG BASE=.*python:\([0-9.]*\).*/\1/p' Dockerfile)
IMAGE_PYTHON := $(CURDIR)/build/python-$(IMAGE_PYTHON_VERSION)
export PATH := $(BIN):$(PATH)

.PHONY: demo run test test-image-python test-chart lint e2e e2e-slow bench fuzz manifests release lock

demo: $(VENV) ## Start the webhook, send it a pod, and print the patched pod
	@python examples/demo.py

run: $(VENV) ## Serve on 127.0.0.1:8443 with local certificates
	@echo "From another terminal in this folder, see the Solr example being patched:"
	@echo
	@echo "  curl -s --cacert certs/ca.crt -H 'Content-Type: application/json' -d @examples/solr-review.json https://localhost:8443/mutate | $(PYTHON) examples/show-patch.py"
	@echo
	@lameduck serve --cert-dir certs

test: $(VENV) ## Unit and property tests: no root, no cluster
	pytest -q $(ARGS)

test-image-python: ## The unit tests on the Python that the image ships: needs micromamba
	micromamba create -yq -p $(IMAGE_PYTHON) -c conda-forge python=$(IMAGE_PYTHON_VERSION) >/dev/null
	$(MAKE) test PYTHON=$(IMAGE_PYTHON)/bin/python ENV=build/venv-$(IMAGE_PYTHON_VERSION)

test-chart: $(VENV) ## What the chart renders, and its alerts: needs root and micromamba, no cluster
	tests/e2e/harness/install chart
	pytest -q tests/chart $(ARGS)

lint: $(VENV) ## Style, types and import contracts
	ruff check .
	ruff format --check .
	mypy
	lint-imports

e2e: $(VENV) ## Tests on a real cluster: needs root and micromamba
	tests/e2e/run -m 'not slow' $(ARGS)

e2e-slow: $(VENV) ## The cluster tests that take too long for CI
	tests/e2e/run -m slow $(ARGS)

bench: $(VENV) ## Speed and memory, beside OPA: needs root and micromamba
	tests/bench/run $(ARGS)

fuzz: $(VENV) ## Ten minutes on each target: wrong answers, and costly inputs
	tests/fuzz/run $(ARGS)

manifests: ## Copy the version to the chart, and render deploy/manifests from it
	deploy/render

release: ## Push the image, and a chart that names it, to REGISTRY=HOST/PATH: needs helm and docker
	@deploy/release

lock: ## Pin the dependencies anew: needs uv
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.lock
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --group dev -c requirements.lock -o requirements-dev.lock

$(VENV): pyproject.toml requirements-dev.lock
	$(PYTHON) -m venv $(ENV)
	$(BIN)/pip install -q --disable-pip-version-check --no-deps -r requirements-dev.lock
	$(BIN)/pip install -q --disable-pip-version-check --no-deps --no-build-isolation -e .
	touch $@
