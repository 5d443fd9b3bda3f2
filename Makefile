PYTHON ?= python3
BIN := .venv/bin
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate pyproject.toml

.PHONY: start test lint lock

start: .venv/.local
	@$(BIN)/clawherd start $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -n 4 --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. The largest set is solved first, so that all agree.
lock:
	$(COMPILE) --all-extras --group dev -o requirements-dev.lock
	$(COMPILE) --extra local -c requirements-dev.lock -o requirements-local.lock
	$(COMPILE) --extra browser -c requirements-dev.lock -o requirements-browser.lock
	$(COMPILE) --extra speech -c requirements-dev.lock -o requirements-speech.lock
	$(COMPILE) -c requirements-dev.lock -o requirements.lock

$(BIN)/pip:
	@$(PYTHON) -m venv .venv

# A confined process cannot write byte code, so it is made here.
.venv/.%: requirements-%.lock pyproject.toml | $(BIN)/pip
	@echo "Installing clawherd's libraries into .venv" >&2
	@$(BIN)/pip install --quiet --use-pep517 --require-hashes -r $<
	@$(BIN)/pip install --quiet --no-deps --editable .
	@$(BIN)/python -m compileall -q supervisor agentproc
	@touch $@
