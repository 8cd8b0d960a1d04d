PYTHON ?= python3
BIN := .venv/bin
BIN_35 := .venv-spark35/bin
PARTS := .venv-parts
CONDA_FORGE := micromamba create --quiet --yes --override-channels --channel conda-forge
UNPACK := $(BIN)/python -m pip install --quiet --no-deps --target
PYTHON_VERSION = $(shell $(BIN)/python -c "import sysconfig; print(sysconfig.get_python_version())")
SPARK_VERSION = $(shell $(BIN)/python -c "import pyspark; print(pyspark.__version__)")
# One Spark session keeps little more than one core busy.
PYTEST := -m pytest --numprocesses 2 --dist loadfile --durations 12
QUICK := --ignore=tests/cluster -m "not slow"
FORMULAS := tests/models/test_contract.py -k formula --dist load

.PHONY: setup demo lint test test-slow test-whole-runs test-cluster test-versions test-connect
.PHONY: benchmark accuracy

# A first run compiles the kernels and writes the JVM's class archive.
setup: .venv/ready
	$(BIN)/recspark demo > /dev/null

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

.venv-spark35/ready: pyproject.toml conf/spark-3.5.txt
	$(PYTHON) -m venv .venv-spark35
	$(BIN_35)/python -m pip install --quiet --constraint conf/spark-3.5.txt --editable . pytest pytest-xdist
	touch $@

demo: .venv/ready
	@$(BIN)/recspark demo

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: .venv/ready
	$(BIN)/python $(PYTEST) $(QUICK)

test-slow: test-whole-runs test-cluster test-versions

test-whole-runs: .venv/ready
	$(BIN)/python $(PYTEST) --ignore=tests/cluster -m slow

# The servers, clients and jars that tests/cluster runs against. It needs micromamba.
$(PARTS)/ready: .venv/ready
	rm -rf $(PARTS)
	$(CONDA_FORGE) --prefix $(CURDIR)/$(PARTS)/minio minio-server
	$(CONDA_FORGE) --prefix $(CURDIR)/$(PARTS)/python python=$(PYTHON_VERSION)
	$(BIN)/python -m pip install --quiet "pyspark[connect]"
	$(UNPACK) $(PARTS)/client pyspark-client==$(SPARK_VERSION)
	$(UNPACK) $(PARTS)/s3 sagemaker-pyspark==1.4.5
	$(PYTHON) -m venv $(PARTS)/airflow
	$(PARTS)/airflow/bin/python -m pip install --quiet --no-compile apache-airflow==3.3.2
	touch $@

test-cluster: .venv/ready .venv-spark35/ready $(PARTS)/ready
	$(BIN)/python $(PYTEST) tests/cluster

# `make test` covers Spark 4 with ANSI mode on, which is its default.
test-versions: .venv/ready .venv-spark35/ready
	RECSPARK_TEST_ANSI=false $(BIN_35)/python $(PYTEST) $(QUICK)
	RECSPARK_TEST_ANSI=true $(BIN_35)/python $(PYTEST) $(FORMULAS)
	$(MAKE) test-connect TESTS="$(FORMULAS)"

# Through Connect all of `make test` takes too long for CI, which runs the formulas.
test-connect: .venv/ready
	$(BIN)/python -m pip install --quiet "pyspark[connect]"
	RECSPARK_TEST_ANSI=false RECSPARK_TEST_CONNECT=1 $(BIN)/python $(PYTEST) $(or $(TESTS),$(QUICK))

benchmark: .venv/ready
	$(BIN)/python -m pip install --quiet --editable ".[benchmark]"
	$(BIN)/python -m tests.benchmarks.speed $(ARGS)

accuracy: .venv/ready
	$(BIN)/python -m tests.benchmarks.accuracy $(ARGS)
ifndef ARGS
	$(BIN)/python -m tests.benchmarks.related_accuracy
	$(BIN)/python -m tests.benchmarks.walk_accuracy
endif
