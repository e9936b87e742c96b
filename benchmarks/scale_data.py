"""Made-up pools of any size, on which nothing was tuned: clusters with heavy tails, and labels from common to rare."""

import numpy as np

import fewask

HIDDEN, CLUSTERS, RUN = 32, 40, 50_000


class World:
    """Items of `width` features. A label is a half-space in them, so the truth of any row follows from the row."""

    def __init__(self, width, labels, seed=0):
        rng = np.random.default_rng([seed, width])
        self.seed, self.width = seed, width
        self.centres = rng.standard_normal((CLUSTERS, HIDDEN), np.float32)
        self.mixing = rng.standard_normal((HIDDEN, width), np.float32) / np.float32(np.sqrt(HIDDEN))
        self.directions = rng.standard_normal((width, labels), np.float32)
        self.names = [f"label {number}" for number in range(labels)]
        self.columns = {name: number for number, name in enumerate(self.names)}
        scores = np.sort(self.items(4000, part=-1) @ self.directions, axis=0)
        rates = (0.3 / np.arange(1, labels + 1) ** 0.6).clip(0.003)
        self.cuts = scores[(len(scores) * (1 - rates)).astype(int), np.arange(labels)]

    def items(self, count, part=0):
        rng = np.random.default_rng([self.seed, part + 1])
        spread = rng.lognormal(0, 0.3, (count, 1)).astype(np.float32)
        hidden = self.centres[rng.integers(CLUSTERS, size=count)] + spread * rng.standard_normal(
            (count, HIDDEN), np.float32
        )
        return hidden @ self.mixing

    def save(self, path, count):
        """A .npy file, written one run at a time."""
        with open(path, "wb") as file:  # noqa: PTH123
            header = {"descr": "<f4", "fortran_order": False, "shape": (count, self.width)}
            np.lib.format.write_array_header_1_0(file, header)
            for start in range(0, count, RUN):
                self.items(min(RUN, count - start), part=start // RUN).tofile(file)
        return path

    def truth(self, items):
        return items @ self.directions > self.cuts

    def texts(self, items):
        """Twelve words an item, which name its largest features."""
        rng = np.random.default_rng(self.seed)
        words = np.array(["".join(rng.choice(list("abdefgiklmnoprstu"), 7)) for _ in range(self.width)])
        return [" ".join(row) for row in words[np.argpartition(items, -12, axis=1)[:, -12:]].tolist()]

    def replies(self, items, count):
        """`count` answers to random cells, one a reply."""
        cells = np.random.default_rng(self.seed).choice(len(items) * len(self.names), count, replace=False)
        rows, labels = np.divmod(cells, len(self.names))
        yes = np.einsum("ij,ji->i", items[rows], self.directions[:, labels]) > self.cuts[labels]
        return [
            fewask.Reply(row, {self.names[label]: value})
            for row, label, value in zip(rows.tolist(), labels.tolist(), yes.tolist(), strict=True)
        ]

    def answered(self, project, questions, items=None):
        """The true replies to these questions."""
        rows = [question.item for question in questions]
        truth = self.truth(project.pool.items(rows) if items is None else items[rows]).tolist()
        return [
            fewask.Reply(question.item, {name: row[self.columns[name]] for name in question.labels}, why=question.why)
            for question, row in zip(questions, truth, strict=True)
        ]

    def round(self, project, items=None, budget=20):
        """Learn, choose the next questions, and take in their answers."""
        for reply in self.answered(project, project.ask(budget), items):
            project.tell(reply.item, reply.answers, why=reply.why)
