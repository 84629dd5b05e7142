"""triage beside its peers, and on awkward inputs. See `python -m tests.benchmarks --help`."""
