# Every target sets up .venv first. On Linux, CPU=1 installs PyTorch without its several GB of CUDA.
# UNPINNED=1 installs the newest versions that pyproject.toml allows, in place of those in requirements.txt.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo chat studio test quick lint demo-docker setup

demo: $(READY)
	$(BIN)/threadkeep demo

chat: $(READY)
	$(BIN)/threadkeep chat

studio: $(READY)
	LANGGRAPH_CLI_NO_ANALYTICS=1 $(BIN)/langgraph dev

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Leaves out the slow tests and those that start servers.
quick: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --ignore tests/services -m "not slow"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cd .typing && ../$(BIN)/lint-imports --no-cache ../pyproject.toml

demo-docker: $(READY)
	docker compose up --detach --wait qdrant
	$(BIN)/threadkeep demo --store http://127.0.0.1:6333

setup: $(READY)

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
ifeq ($(CPU),1)
	$(BIN)/pip install --quiet --no-deps --index-url https://download.pytorch.org/whl/cpu $$(grep '^torch==' requirements.txt)
endif
	@echo "Installing into .venv. The first time takes a few minutes."
ifeq ($(UNPINNED),1)
	$(BIN)/pip install --quiet --editable ".[dev]"
else
	$(BIN)/pip install --quiet --no-compile --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
endif
	@touch $@
