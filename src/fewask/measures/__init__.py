"""How much a cell or an item is worth asking about. Higher always means ask sooner."""

from fewask.measures.combine import convex_sum, filtered, one_at_random, rank_sum, weighted_product
from fewask.measures.correlation import cardinality_gap, closest_labels, shared_information, vector_inconsistency
from fewask.measures.diversity import distance_to_nearest
from fewask.measures.error_reduction import loss_reduction, predicted_counts, worst_hinge_loss
from fewask.measures.geometry import gaussian_kernel
from fewask.measures.instability import unsettling_moves
from fewask.measures.noise import low_rank_fit, noise_content
from fewask.measures.representativeness import mean_similarity, round_trips
from fewask.measures.uncertainty import (
    entropy,
    least_confidence,
    narrow_margin,
    separation_uncertainty,
    settled_uncertainty,
    signed_scores,
)

__all__ = [
    "cardinality_gap",
    "closest_labels",
    "convex_sum",
    "distance_to_nearest",
    "entropy",
    "filtered",
    "gaussian_kernel",
    "least_confidence",
    "loss_reduction",
    "low_rank_fit",
    "mean_similarity",
    "narrow_margin",
    "noise_content",
    "one_at_random",
    "predicted_counts",
    "rank_sum",
    "round_trips",
    "separation_uncertainty",
    "settled_uncertainty",
    "shared_information",
    "signed_scores",
    "unsettling_moves",
    "vector_inconsistency",
    "weighted_product",
    "worst_hinge_loss",
]
