# Paths stay relative, so a checkout under a folder with spaces works. macOS ships make 3.81: use nothing newer.

BIN := .venv/bin
SOAK_KILLS ?= 1000
SOAK_SECONDS ?= 60
FUZZ_SECONDS ?= 60

.PHONY: run test quick lint generate omp matrix bench soak fuzz
.NOTPARALLEL:

run: .venv/installed-run
	@exec $(BIN)/omwatch run

test: lint
	scripts/install-tool jj jujutsu
	scripts/install-tool actionlint actionlint
	scripts/install-browser
	$(BIN)/pytest -n 4

quick: .venv/installed-dev
	$(BIN)/pytest -q -n auto -m "not slow and not hypothesis"

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-cache
	$(BIN)/python scripts/generate.py --check
	scripts/check-extension

# The tool schemas and docs/reference/.
generate: .venv/installed-dev
	$(BIN)/python scripts/generate.py

omp: lint
	scripts/install-omp
	OMWATCH_TEST_OMP=1 $(BIN)/pytest tests/omp

matrix: lint .venv/installed-uv
	scripts/matrix $(ONLY)

bench: .venv/installed-dev
	$(BIN)/python -m tests.bench $(ONLY)

soak: .venv/installed-dev
	SOAK_KILLS=$(SOAK_KILLS) SOAK_SECONDS=$(SOAK_SECONDS) $(BIN)/python -m tests.trust.soak

# Each target gets FUZZ_SECONDS.
fuzz: .venv/installed-fuzz
	for target in $(or $(ONLY),pi omp claude codex opencode gemini file request); do \
		$(BIN)/python -m tests.trust.fuzz $$target $(FUZZ_SECONDS) || exit; \
	done

.venv/installed-run: pyproject.toml
	@scripts/install-python .
	@touch $@

.venv/installed-dev: pyproject.toml
	@scripts/install-python '.[dev]'
	@touch $@ .venv/installed-run

.venv/installed-uv: .venv/installed-run
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	@touch $@

# Not among the dev dependencies: where atheris has no wheel, building it needs clang and libFuzzer.
.venv/installed-fuzz: .venv/installed-run
	$(BIN)/python -m pip install --quiet --disable-pip-version-check atheris
	@touch $@
