"""Each published method's code, by its name."""

from collections.abc import Callable

from . import ddclone, spectral
from .pair_tests import BinomialTest, OmegaTest, TrinomialTest
from .survey import Clustering, Survey

RUNNERS: dict[str, Callable[[Survey], Clustering]] = {
    # Jaramillo-Morillo et al. (2020): learners linked by pairs that are close both in answers and in time.
    "intersection": lambda survey: survey.by_distance(
        survey.tightest_first(survey.matched.groups), **survey.matched.counts(), timed=survey.times.known
    ),
    "spectral": spectral.run,
    "gbt": lambda survey: BinomialTest(survey.matrix, on_options=survey.settings.gbt_on_options).groups(
        survey, on_options=survey.settings.gbt_on_options
    ),
    "ddclone": ddclone.run,
    "omega": lambda survey: OmegaTest(survey.matrix).groups(survey),
    "m4": lambda survey: TrinomialTest(survey.matrix).groups(survey),
}
