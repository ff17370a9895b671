"""Writes every table that says how far the judges can be trusted."""

from collections.abc import Mapping

import pyarrow as pa

from evalhouse.analyse.calibration.agreement import calibration
from evalhouse.analyse.calibration.columns import JUDGE, PASS_FAIL
from evalhouse.analyse.calibration.correction import corrections
from evalhouse.analyse.calibration.drift import drift
from evalhouse.analyse.calibration.pairwise import pairwise_results
from evalhouse.core.arrays import Bounds
from evalhouse.core.config import Config
from evalhouse.core.config.rubric import Criterion
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import FLAG, NUMBER, TEXT, described, replace_table
from evalhouse.core.versions import default_pairs, ordered_versions

_SAMPLES = described(
    "One row per version of the configured judge and run that it could have judged.",
    judge_version=JUDGE["judge_version"],
    run_id=(TEXT, "The run, as in `eval_records`."),
    is_sampled=(FLAG, "Whether it counts in the judge's metrics. If not, its absence is no gap."),
    inclusion_probability=(NUMBER, "Its chance of that: the same within a version and origin."),
)
_SAMPLE_ROWS = """
select judge_version, run_id, is_sampled, inclusion_probability
from raw.judge_samples
semi join agent_runs using (run_id)
"""

_RANGES = """
select criterion, min(score), max(score)
from (
    select criterion, score from llm_judge_results
    union all
    select criterion, score from human_labels
)
where isfinite(score)
group by criterion
"""


def write_tables(db: Connection, config: Config) -> dict[str, int]:
    """Replace the tables about judges, and return each one's number of rows."""
    baseline, seed = config.release.baseline, config.release.seed
    samples = db.sql(_SAMPLE_ROWS).to_arrow_table().cast(_SAMPLES)
    replace_table(db, "judge_samples", samples)
    ranges = _scales(db, config.rubric)
    versions = sorted(ordered_versions(db), key=lambda version: version != baseline)
    tables: dict[str, pa.Table] = {}
    tables["judge_calibration"], tables["judge_disagreements"] = calibration(db, ranges)
    tables["judge_drift"] = drift(db, ranges, seed=seed)
    tables["corrected_rates"], tables["corrected_deltas"] = corrections(
        db, ranges, default_pairs(db, baseline), seed=seed
    )
    tables["pairwise_results"] = pairwise_results(db, versions, seed=seed)
    for name, rows in tables.items():
        replace_table(db, name, rows)
    return {name: rows.num_rows for name, rows in tables.items()}


def _scales(db: Connection, rubric: Mapping[str, Criterion]) -> dict[str, Bounds]:
    """The rubric's scale, else 0 to 1, widened to hold every score that was given."""
    found = {}
    for criterion, lowest, highest in db.execute(_RANGES).fetchall():
        low, high = rubric[criterion].scale if criterion in rubric else PASS_FAIL
        found[criterion] = (float(min(low, lowest)), float(max(high, highest)))
    return found
