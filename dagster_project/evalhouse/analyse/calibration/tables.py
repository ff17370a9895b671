"""Writes every table that says how far the judges can be trusted."""

import pyarrow as pa

from evalhouse.analyse.calibration.agreement import calibration
from evalhouse.analyse.calibration.columns import FLAG, JUDGE, NUMBER, TEXT
from evalhouse.analyse.calibration.correction import corrections
from evalhouse.analyse.calibration.drift import drift
from evalhouse.analyse.calibration.pairwise import pairwise_results
from evalhouse.analyse.calibration.scales import scales
from evalhouse.core.config import Config
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import described, replace_table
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


def write_tables(db: Connection, config: Config) -> dict[str, int]:
    """Replace the tables about judges, and return each one's number of rows."""
    baseline, seed = config.release.baseline, config.release.seed
    samples = db.sql(_SAMPLE_ROWS).to_arrow_table().cast(_SAMPLES)
    replace_table(db, "judge_samples", samples)
    ranges = scales(db, config.rubric)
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
