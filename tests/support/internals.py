"""Every private name that a test needs. When one moves, only its line here changes."""

from fairsift import _scoring as scoring
from fairsift._arrays import Floats, Ints
from fairsift._checks.columns import detectable_gaps, proxy_notices
from fairsift._cli.commands import MAIN_FLAGS
from fairsift._cli.flags import DataArgument, with_settings
from fairsift._cli.main import app, run
from fairsift._cli.view import announcing_compilation
from fairsift._config.declaration import build, declared, spellings
from fairsift._config.learner import LEARNER_NAMES, LearnerSettings
from fairsift._config.options import ImportanceOptions, ReadOptions, Roles
from fairsift._config.request import request_from
from fairsift._config.running import Design, Execution
from fairsift._config.settings import DEFAULT_STRATEGY, STRATEGIES, Goal, Settings, settings_from
from fairsift._data.holdout import hold_out, with_test_table
from fairsift._data.problem import Attribute, Problem
from fairsift._data.roles import build_problem, without_columns
from fairsift._data.rules import predicted_favourable, rows_where
from fairsift._data.samples import sample_by_cell, sample_by_outcome
from fairsift._data.seen_rows import RowHashes
from fairsift._data.splits import Split, holdout_split, inner_folds
from fairsift._data.strata import Strata
from fairsift._data.synthetic import LENDING_ROLES, PROXY, SIGNALS, lending_table
from fairsift._documents.explanation import TradeOff
from fairsift._documents.figures import UNDEFINED as figures_UNDEFINED
from fairsift._documents.figures import Estimate, Figure, FixedGap, Linear, Outcome
from fairsift._documents.selection import (
    CellWeights,
    ColumnEffect,
    Detectable,
    Failure,
    FrontierEntry,
)
from fairsift._errors import Notice
from fairsift._evaluation import drivers, evidence
from fairsift._evaluation.circumstances import changes_in
from fairsift._evaluation.repeats import with_shuffled_groups
from fairsift._export.files import export_of, json_text
from fairsift._export.folder import export_model
from fairsift._forest.binning import Bundles, code_column, comparable_values, rank_columns
from fairsift._forest.ensemble import grow_trees, grow_two_class_trees
from fairsift._forest.layout import LEAF, make_rules
from fairsift._forest.predictor import value_matrix
from fairsift._forest.sampling import draw_trees
from fairsift._importance.forests import ForestShuffler
from fairsift._importance.impurity import oob_credits, step_down_p_values
from fairsift._importance.permutation import ENOUGH_ROWS, as_outputs, held_out_folds
from fairsift._importance.related import associations
from fairsift._importance.subject import ImportanceSettings, Subject, forest_seed
from fairsift._io.files.delimited import split_regular
from fairsift._io.files.read import read_cells, read_table
from fairsift._io.files.subset import SUFFIXES, write_subset
from fairsift._io.files.write import refuse_overwriting_input, write_atomically, write_csv
from fairsift._io.table import limits
from fairsift._io.table.columns import Column, Table, is_free_text
from fairsift._io.table.dates import read_dates
from fairsift._io.table.frames import column_from, table_from
from fairsift._io.table.labels import as_categorical, categorical, parse_value
from fairsift._io.table.limits import MAX_LEVELS, check_levels
from fairsift._io.table.numbers import read_numbers
from fairsift._io.table.stack import stack
from fairsift._io.table.text import AmbiguousError, Hints, infer_text
from fairsift._jobs import archive, loading, predict, workspace
from fairsift._jobs.loading import load
from fairsift._jobs.stored import read_selection
from fairsift._measures import (
    FAIRNESS_MEASURES,
    GROUP_MEASURES,
    REFERENCE_RATIO,
    TINY_GROUP,
    Details,
    Scores,
)
from fairsift._metrics import neighbours
from fairsift._metrics.cells import Cells
from fairsift._metrics.decisions import at_rate, smoothed
from fairsift._metrics.distances import Coordinates
from fairsift._metrics.measures import Measures, gmean, undefined_measures
from fairsift._metrics.neighbours import find_neighbours
from fairsift._metrics.rates import GroupRates, gap, lowest_ratio
from fairsift._models import delivery, encoder, estimator_learner, group_model, lazy_forest
from fairsift._models.calibration import Sigmoid
from fairsift._models.candidate import FULL, Budget, Candidate, named_weights
from fairsift._models.contributions import explainer_for, sampled_explainer
from fairsift._models.cross_validation import CrossValidator
from fairsift._models.delivered import SelectedModel
from fairsift._models.delivery import state_of
from fairsift._models.forest_learner import ForestLearner
from fairsift._models.influence import look_inside
from fairsift._models.learner import Fold
from fairsift._models.levers import training_for
from fairsift._models.levers.base import Proposal
from fairsift._models.named import make_learner
from fairsift._models.retuning import LinearSystem
from fairsift._models.rows import recombined, stacked
from fairsift._models.shared_scores import SharedScores
from fairsift._models.space import Noise, Space, repair
from fairsift._parallel import cluster
from fairsift._parallel import dask_pool as parallel_dask_pool
from fairsift._parallel.cluster import connected, mismatch, software
from fairsift._parallel.dask_pool import dask_pool as dask_pool_dask_pool
from fairsift._parallel.threads import ThreadPool, in_background
from fairsift._report.account import Account
from fairsift._report.charts import MOST_ROWS, ChartRow, interval_chart, scatter_chart
from fairsift._report.column_reasons import column_reasons, reason
from fairsift._report.drawing import inline_svg
from fairsift._report.frontier import Axes, estimated_frontier_text
from fairsift._report.labels import listed, number
from fairsift._report.selection import effect_chart, selection_page
from fairsift._report.terminal_progress import ProgressDisplay
from fairsift._scoring import label_key
from fairsift._search import evaluator
from fairsift._search.evaluator import Evaluator
from fairsift._search.objective import Objective
from fairsift._search.paper import ranking
from fairsift._search.paper.operators import (
    breed,
    draw_entrants,
    ramped_start,
    tournament_winners,
)
from fairsift._search.paper.ranking import Ranking, pareto_front, score_matrix
from fairsift._search.result import Progress
from fairsift._search.run import Controls, Search
from fairsift._search.score_log import LOG_NAME, ScoreLog
from fairsift._search.scorer import Scorer
from fairsift._search.screening import FEWEST_TO_SAMPLE
from fairsift._search.selector import Selector
from fairsift._search.strategy import Foreseen, Iteration, Trial, make_strategy
from fairsift._search.surrogate.gaussian_process import GaussianProcess
from fairsift._stats import resampling
from fairsift._stats.audited import significance
from fairsift._stats.calibration import calibration, calibration_notices
from fairsift._stats.comparison import Predictions, compare, compare_all
from fairsift._stats.gaps import gap_change
from fairsift._stats.intersections import intersections
from fairsift._stats.matched import OutOfFoldBaseline
from fairsift._stats.overall import consistency_figure, gmean_figure
from fairsift._stats.resampling import FEW_DRAWS, Resampler
from fairsift._stats.resampling import UNDEFINED as resampling_UNDEFINED
from fairsift._stats.stratified import adjusted_ratios
from fairsift._study.files import CACHE_VARIABLE, data_files
from fairsift._study.folder import locked, stored_selections
from fairsift._study.folds import run_fold
from fairsift._study.judging import held_out_model
from fairsift._study.pairs import Pair, load_pairs
from fairsift._study.part import Part
from fairsift._study.records import Store
from fairsift._study.running import StudyDisplay
from fairsift._study.spec import DataSet, Reading, Source, StudyFile, load_study
from fairsift._study.statistics import correlation, scores_from_counts, tally
from fairsift._study.work import carry_out_on, plan
from fairsift._trees.leaves import in_order
from fairsift._verdict import judge as judging
from fairsift._verdict.circumstances import NO_SEARCH, Circumstances, Failures, KeptProxy
from fairsift._verdict.rule import JudgedRows, examine, fix_gap
