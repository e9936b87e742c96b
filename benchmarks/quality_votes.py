"""Three real votes an item, weighted by fewask and by plain majority, against the majority of the other raters."""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from quality_sets import scores

import fewask
from fewask.formats.tables import read_table


def crowdtruth(data):
    """A row for each item and rater, and a column of 1 and 0 for each label."""
    table = read_table(data / "crowdtruth_medical/answers.csv").frame
    return table.set_index(["item", "worker"]).labels.astype(str).str.get_dummies("|")


def brighter(data):
    table = read_table(data / "brighter_raters/arq_individuals.csv").frame.drop(columns="text")
    votes = table.melt(["text_id", "emotion"], var_name="rater")
    votes["value"] = pd.to_numeric(votes.value, errors="coerce")
    return (votes.pivot(index=["text_id", "rater"], columns="emotion", values="value").dropna() > 0).astype(int)


def trial(votes, seed):
    """Agreement and F1 of both, on the cells where the other raters have a majority."""
    votes = votes[votes.groupby(level=0).transform("size") > 3].sample(frac=1, random_state=seed)
    item, raters = pd.factorize(votes.index.get_level_values(0))[0], votes.index.get_level_values(1)
    chosen = (votes.groupby(level=0).cumcount() < 3).to_numpy()
    plain, others = (votes[part].groupby(item[part]).mean().to_numpy() for part in (chosen, ~chosen))
    project = fewask.Project(
        np.random.default_rng(0).random((len(plain), 2)), list(votes), learner="logistic", strategy="random"
    )
    project.tell_many(
        fewask.Reply(int(item[row]), dict(zip(votes, votes.iloc[row].tolist(), strict=True)), str(raters[row]))
        for row in np.flatnonzero(chosen)[np.argsort(item[chosen], kind="stable")]
    )
    clear, found = others != 0.5, {"weighted": project.known() == 1, "plain": plain > 0.5}
    row = {f"agreement {name}": np.mean((yes == (others > 0.5))[clear]) for name, yes in found.items()}
    return row | {f"f1 {name}": scores(yes[clear], others[clear] > 0.5)["f1"] for name, yes in found.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("FEWASK_DATA"), required="FEWASK_DATA" not in os.environ
    )
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    for read in (crowdtruth, brighter):
        votes = read(options.data)
        print(
            read.__name__, pd.DataFrame(trial(votes, seed) for seed in range(options.seeds)).mean().round(4).to_dict()
        )


if __name__ == "__main__":
    main()
