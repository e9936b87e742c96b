"""Stands in for you: fills the column `answer` of a CSV file of questions from model_labelled.csv.

Run it as `python fill_in.py questions.csv`.
"""

import csv
import sys
from pathlib import Path

from fewask import read_dataset

here, sheet = Path(__file__).parent, Path(sys.argv[1])
key = read_dataset(here / "model_labelled.csv", here / "labels.txt")
with (here / "model_labelled.csv").open(encoding="utf-8", newline="") as file:
    truth = dict(zip((row["ticket_id"] for row in csv.DictReader(file)), key.truth, strict=True))
with sheet.open(encoding="utf-8-sig", newline="") as file:
    questions = list(csv.DictReader(file))
for question in questions:
    question["answer"] = "yes" if truth[question["item"]][key.labels.index(question["label"])] else "no"
with sheet.open("w", encoding="utf-8-sig", newline="") as file:
    writer = csv.DictWriter(file, list(questions[0]) if questions else ["item", "label", "answer"])
    writer.writeheader()
    writer.writerows(questions)
print(f"Answered {len(questions)} questions in {sheet}.")
