PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test paper

test: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

demo: .venv/usable
	@$(BIN)/python examples/demo.py

# make paper DATASET=~/LSUI [MINUTES=10]: the paper's recipe. The same command goes on.
RUN ?= runs/paper
paper: .venv/trainable | $(RUN)/data
	$(BIN)/uie train paper --data "$(RUN)/data" -o "$(RUN)" $(if $(MINUTES),--pause-after $(MINUTES))

$(RUN)/data: | .venv/trainable
	$(if $(DATASET),,$(error Name the download, as in: make paper DATASET=~/LSUI))
	$(BIN)/uie split "$(patsubst ~/%,$(HOME)/%,$(DATASET))" -o "$@"

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/usable: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/trainable: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[train]"
	touch $@ .venv/usable

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet torch==2.13.0 --editable ".[train,cluster,dev]"
	touch $@ .venv/usable .venv/trainable
