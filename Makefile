# Paths stay relative, so a checkout under a folder with spaces works. macOS ships make 3.81: use nothing newer.

BIN := .venv/bin

.PHONY: run test lint
.NOTPARALLEL:

run: .venv/installed-run
	@exec $(BIN)/omwatch run

test: lint
	$(BIN)/pytest -n 3

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	scripts/check-extension

.venv/installed-run: pyproject.toml
	@scripts/install-python .
	@touch $@

.venv/installed-dev: pyproject.toml
	@scripts/install-python '.[dev]'
	@touch $@ .venv/installed-run
