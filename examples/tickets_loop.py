"""The ask-and-tell loop in Python, on the example tickets. Their model-made labels stand in for a person.

python examples/tickets_loop.py [ENCODER]
"""

import sys
from importlib.resources import files

import numpy as np
from sklearn.metrics import f1_score

import fewask

example = files("fewask") / "example"
tickets = fewask.read_dataset(example / "model_labelled.csv", example / "labels.txt")
project = fewask.Project(tickets.items, tickets.labels, encoder=sys.argv[1] if len(sys.argv) > 1 else "auto")

for _ in range(6):
    for question in project.ask(150, fill=True):
        truth = tickets.truth[question.item]
        project.tell(question.item, {label: bool(truth[tickets.labels.index(label)]) for label in question.labels})
    unasked = np.isnan(project.known())
    score = f1_score(tickets.truth[unasked], project.predict()[unasked])
    print(f"{project.answers.count:4} answers: F1 {score:.2f} on the {unasked.sum():,} cells that are still open")
