"""The adapter of optbinning, whose `Scorecard` is a classifier without scikit-learn's tags."""

from fairsift._models.adapters.base import Adapter


class OptbinningAdapter(Adapter):
    library = "optbinning"
    classifier = "Scorecard"
    # It counts every label but 0 as the event.
    takes_any_labels = False
