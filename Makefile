# Each target installs what it needs into .venv/ and .tools/, from the versions in requirements/.
PYTHON ?= python3
BIN := .venv/bin
UV := .tools/uv/bin/uv
CONDA := .tools/terraform/.ready .tools/terraform-aws5/.ready .tools/terragrunt/.ready .tools/node/.ready .tools/jq/.ready
NPM := PATH="$(CURDIR)/.tools/node/bin:$$PATH" npm --no-audit --no-fund --no-update-notifier --ignore-scripts
TOOLS := .tools/demo/.ready .tools/ministack/.ready .tools/awscli/.ready .tools/sam/.ready .tools/cdk/.ready $(CONDA)
PYTEST := $(BIN)/pytest -n auto --dist worksteal
export UV_SYSTEM_CERTS ?= 1
export CHECKPOINT_DISABLE := 1
export AWS_EC2_METADATA_DISABLED := true

.PHONY: demo quick test test-all lint lint-all bench conformance tools requirements clean

demo: .tools/demo/.ready
	@.tools/demo/bin/parambridge demo

quick: .venv/.ready
	$(PYTEST) -m "not extended" --quick -q -rfE

test: lint $(filter-out .tools/terraform-aws5/.ready,$(TOOLS))
	$(PYTEST) -m "not extended"

test-all: lint-all tools
	$(PYTEST)

lint: .venv/.ready .tools/terraform/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	.tools/terraform/bin/terraform fmt -check -recursive terraform

lint-all: lint
	for system in darwin win32; do $(BIN)/mypy --platform $$system --cache-dir .mypy_cache/$$system || exit; done

bench: .venv/.ready .tools/terraform/.ready
	$(BIN)/python -m benchmarks

# The one target that writes to a real account. See docs/assumptions.md.
# It takes only what is typed on the command line, since a shell may well export an ACCOUNT.
typed = $(if $(filter command line,$(origin $1)),$($1))
conformance: .venv/.ready
	@exec $(BIN)/python -m tests.conformance --account '$(call typed,ACCOUNT)' --region '$(call typed,REGION)' $(call typed,OPTIONS)

tools: .venv/.ready $(TOOLS)

COMPILE := $(UV) pip compile --quiet --universal --python-version 3.10 --no-header --no-annotate
requirements: $(UV) .tools/node/.ready
	$(COMPILE) pyproject.toml --extra demo -o requirements/demo.txt
	$(COMPILE) pyproject.toml requirements/dev.in -o requirements/dev.txt
	for tool in ministack awscli sam uv; do $(COMPILE) requirements/$$tool.in -o requirements/$$tool.txt || exit; done
	cd requirements/cdk && $(NPM) install --package-lock-only --omit-lockfile-registry-resolved

clean:
	rm -rf .venv .tools

$(UV): requirements/uv.txt
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet -r $<
	@touch $@

.venv/.ready: requirements/dev.txt pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) .venv
	$(UV) pip install --quiet --python .venv --compile-bytecode --exact -r $< -e .
	@touch $@

.tools/demo/.ready: requirements/demo.txt pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) $(@D)
	$(UV) pip install --quiet --python $(@D) --exact -r $< -e .
	@touch $@

$(CONDA): requirements/conda.json scripts/install_conda.py | .venv/.ready
	$(BIN)/python scripts/install_conda.py $< $(@D)
	@touch $@

.tools/cdk/.ready: requirements/cdk/package.json requirements/cdk/package-lock.json | .tools/node/.ready
	mkdir -p $(@D)
	cp $^ $(@D)
	cd $(@D) && $(NPM) ci --loglevel error
	@touch $@

# MiniStack and the two AWS command lines each pin botocore, so each gets an environment of its own.
.tools/%/.ready: requirements/%.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) $(@D)
	$(UV) pip install --quiet --python $(@D) --exact -r $<
	@touch $@
