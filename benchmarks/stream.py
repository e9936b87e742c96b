"""A stream that asks about the unsure arrivals, beside one that asks at random at the same rate.

    python benchmarks/stream.py [--learner logistic] [--rate 0.05]

The items are scikit-learn's handwritten digits: 100 unlabelled ones start the project, 1,200 arrive one at a time,
and the rest are the test.
"""

import argparse
import time

import numpy as np
from sklearn.datasets import load_digits

import fewask


def run(options, explore, seed):
    """Test accuracy, questions asked, and milliseconds an arrival."""
    items, digits = load_digits(return_X_y=True)
    first, arriving, test = np.split(np.random.default_rng(seed).permutation(len(items)), [100, 1300])
    settings = {"strategy": "random", "learner": options.learner, "seed": seed, "device": options.device}
    project = fewask.Project(items[first], list("0123456789"), single=True, **settings)
    stream, began = fewask.Stream(project, options.rate, explore=explore), time.process_time()
    for row in arriving:
        for question in stream.offer(items[[row]]).values():
            project.tell(question.item, str(digits[row]))
    each = (time.process_time() - began) / len(arriving) * 1e3
    return (project.predict(items[test]).argmax(axis=1) == digits[test]).mean(), stream.asked, each


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--learner", default="logistic")
    parser.add_argument("--rate", type=float, default=0.05)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    for name, share in [("entropy", 0.2), ("random", 1)]:
        accuracy, asked, each = np.mean([run(arguments, share, seed) for seed in range(arguments.seeds)], axis=0)
        print(f"{name}: accuracy {accuracy:.3f} from {asked:.0f} questions, {each:.1f} ms an arrival")
