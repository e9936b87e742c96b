"""The default learner: one Gaussian process a label, all on one kernel."""
