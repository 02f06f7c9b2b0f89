VENV := .venv
PYTHON ?= python3
# Ansible finds a collection only under ansible_collections/NAMESPACE/NAME.
COLLECTIONS := $(CURDIR)/.build/collections
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
export ANSIBLE_HOME := $(CURDIR)/.build/ansible
export ANSIBLE_COLLECTIONS_PATH := $(COLLECTIONS)
# ansible-core 2.19 sets this off with every command.
export PYTHONWARNINGS := ignore:DSA is deprecated

PACKAGES := age ca-certificates debian-archive-keyring git iproute2 mmdebstrap netcat-openbsd openssh-client openssl python3-venv systemd-container

.PHONY: setup tools collection lint test-unit test scenario test-all test-matrix test-vm sanity demo bench docs lock clean
.NOTPARALLEL:

setup: ## Install the system's packages (root), and the Python tools
	@[ "$$(id -u)" = 0 ] || { echo "This installs packages and boots hosts, so it needs sudo. make test-unit does not." >&2; exit 1; }
	@[ -e $(VENV)/installed ] && dpkg -s $(PACKAGES) >/dev/null 2>&1 || { apt-get -q update && \
	  DEBIAN_FRONTEND=noninteractive apt-get -qy install --no-install-recommends $(PACKAGES); }
	$(MAKE) tools

tools: $(VENV)/installed

$(VENV)/installed: requirements/dev.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet -r requirements/dev.txt
	command -v promtool >/dev/null || tools/promtool.sh $(VENV)/bin
	touch $@

# Scenarios run against what users get: the built collection, installed.
collection: tools
	rm -rf .build/dist $(COLLECTIONS)
	ansible-galaxy collection build --output-path .build/dist </dev/null
	ansible-galaxy collection install --offline -p $(COLLECTIONS) .build/dist/*.tar.gz </dev/null

lint: collection
	ruff check .
	ruff format --check .
	mypy
	ansible-lint --offline roles playbooks molecule/shared </dev/null
	antsibull-docs lint-collection-docs --plugin-docs --skip-rstcheck . </dev/null

test-unit: tools ## Needs no root
	pytest -q --numprocesses auto --dist worksteal --timeout 600

test: setup ## Linters, types, unit tests and every playbook once on a live cluster (root)
	python -m lab doctor
	$(MAKE) lint test-unit
	python -m tools.scenarios --quick

scenario: setup collection ## One scenario: NAME=tokens, and SLOW=1 to add its slow tests (root)
	python -m lab doctor
	python -m tools.scenarios $(if $(filter-out 0 no false,$(SLOW)),--slow) $(NAME)

test-all: setup ## Everything (root; hours)
	$(MAKE) lint test-unit sanity
	python -m tools.scenarios --slow --all
	$(MAKE) test-matrix

test-matrix: collection
	python -m tools.matrix

test-vm: collection ## A scenario on QEMU machines; needs qemu-system-x86 and qemu-utils
	DAY2_LAB_HOSTS=vms python -m tools.scenarios default

sanity: collection
	python -m tools.sanity

demo: setup ## Boot a cluster, age it, and renew it (root)
	$(MAKE) collection
	PYTHONPATH=tests python -m benchmarks.demo

bench: collection
	PYTHONPATH=tests python -m benchmarks $(BENCH)

docs: tools ## Write the roles' argument specs and the reference
	python -m tools.reference

lock: tools
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate requirements/dev.in -o requirements/dev.txt

clean:
	-python -m lab down
	rm -rf .build $(VENV)
