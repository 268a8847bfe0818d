"""How well intervals, evaluations and audits hold, in seeded simulations: `python -m benchmarks.evidence`."""
