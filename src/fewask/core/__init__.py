"""Labels, answers, questions and the protocols that the other layers meet."""
