"""What is known of each cohort. It names nobody, and importing it costs neither scipy nor pandas."""

from enum import StrEnum

from msgspec import Struct, field

# In a smaller cohort, such as one pair, a mean would be all but a named learner's own figure.
MIN_COHORT = 5
DEFAULT_PASS_MARK = 0.5  # That of a new Open edX course.


class Cohort(StrEnum):
    IN_CASES = "in_cases"
    PASSED = "passed"
    NOT_PASSED = "not_passed"
    OTHERS = "others"  # Stands for the last two where the course has no grades.


class Measure(StrEnum):
    """A number for each learner."""

    CONTENT = "content"  # Pages opened and videos played, repeats included.
    VIDEOS = "videos"  # Distinct videos played.
    PROBLEMS = "problems"  # Presses of Submit.
    FORUM = "forum"
    ACTIVE_DAYS = "active_days"


class BoxPlot(Struct, frozen=True):
    """Its whiskers end at the 10th and 90th percentiles, since an extreme is one learner's figure."""

    mean: float
    deviation: float
    low: float
    lower_quartile: float
    median: float
    upper_quartile: float
    high: float


class Grades(Struct, frozen=True):
    learners: int  # Those who have a grade.
    box: BoxPlot = field(name="spread")
    pass_rate: float


class Daily(Struct, frozen=True):
    """Interactions per learner on each day of the term, with the mean and sample variance over those days."""

    means: tuple[float, ...]
    mean: float
    variance: float


class CohortFigures(Struct, frozen=True):
    """A cohort below MIN_COHORT has its size and nothing else."""

    cohort: Cohort
    learners: int
    measures: dict[Measure, BoxPlot] = {}
    grades: Grades | None = None
    daily: Daily | None = None


class Difference(Struct, frozen=True):
    """Welch's two-sided t-test. Positive `t` and `effect` mean that the first cohort did more."""

    measure: Measure
    first: Cohort
    second: Cohort
    t: float
    degrees_of_freedom: float
    p: float
    adjusted_p: float  # Holm's, over all of the course's tests.
    effect: float  # Hedges' g.


class ExamDays(Struct, frozen=True):
    title: str
    days: tuple[int, ...]  # Its busiest days, counted from the term's first.


class Engagement(Struct, frozen=True):
    cohorts: tuple[CohortFigures, ...]
    sat_too_few: int  # Learners in no cohort, as they sat half of the exams or fewer.
    measures: tuple[Measure, ...]  # Those that the source recorded at all.
    differences: tuple[Difference, ...]
    first_day: float | None  # Midnight UTC, in seconds since 1970. None where nothing has a time.
    exams: tuple[ExamDays, ...]
    assumed_pass_mark: float | None  # Set where it decided who passed, because the source did not say.
