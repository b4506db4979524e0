BIN := .venv/bin
PINS := requirements.txt requirements-local.txt requirements-dev.txt
# Container images often set it, and each of the hundreds of processes that the tests start would compile Fiko anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: up chat doctor install test test-slow check check-console format pins bench

up: install
	@exec $(BIN)/fiko up $(ARGS)

chat: install
	@exec $(BIN)/fiko chat

doctor: install
	@exec $(BIN)/fiko doctor

install: .venv/installed

# pip fetches only uv, which installs the rest several times faster.
.venv/installed: $(PINS) pyproject.toml
	@test -x $(BIN)/pip || { python=$$(sh scripts/find-python.sh) && "$$python" -m venv --clear .venv; }
	@echo "Installing Fiko into .venv"
	@$(BIN)/python -m pip install -q --disable-pip-version-check "$$(grep '^uv==' requirements-local.txt)"
	@$(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode $(PINS:%=-r %) -e .
	@touch $@

test: install
	$(BIN)/pytest -q -n 3 --dist loadfile -m "not slow"

test-slow: install
	$(BIN)/pytest -q -n 2 --dist loadfile -m slow

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

node_modules/installed: package.json
	npm install --silent --no-package-lock --no-audit --no-fund
	@touch $@

# The API's types come from its OpenAPI document, so a screen that misnames a route or a field fails here.
check-console: install node_modules/installed
	$(BIN)/python scripts/openapi.py | npx openapi-typescript --default-non-nullable=false -o console/types/openapi.d.ts
	npx biome ci --error-on-warnings
	npx tsc

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

pins: install
	sh scripts/pins.sh $(ARGS)

bench: install
	$(BIN)/python -m benchmarks $(ARGS)
