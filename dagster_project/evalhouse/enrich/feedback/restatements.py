"""Finds requests that were made again in much the same words."""

import string

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalhouse.core.arrays import Floats
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.feedback.phrases import ASSENT, COMMON_WORDS

_LEAST_SIMILARITY = 0.55

# A message with another number in it is another request, however alike its words.
_PAIRS = r"""
select
    run_id,
    said_in_run_id,
    position,
    text,
    lower(left(text, 500)) as later,
    lower(left(previous_text, 500)) as earlier,
from replies
where
    previous_text is not null
    and not regexp_matches(plain, $assent)
    and (
        not regexp_matches(previous_text, '\d')
        or contains(previous_text, regexp_extract(text, '\d+'))
    )
"""

_RECORD = """
insert into found by name
select
    run_id,
    said_in_run_id,
    position,
    text,
    'reformulation' as signal,
    round(0.8 * similarity, 2) as strength,
    'restates: ' || earlier as evidence,
from restatements
"""


def find_restatements(db: Connection) -> None:
    """Add to `found` the `replies` that share most of their terms with the message before."""
    pairs = db.sql(_PAIRS, params={"assent": ASSENT}).to_arrow_reader(50_000)
    found = []
    for batch in pairs:
        similarity = similarities(batch["later"], batch["earlier"])
        scored = batch.append_column("similarity", pa.array(similarity))
        found.append(scored.filter(similarity >= _LEAST_SIMILARITY))
    if found:
        db.register("restatements", pa.Table.from_batches(found))
        db.execute(_RECORD)


def similarities(later: pa.Array, earlier: pa.Array) -> Floats:
    """Dice's coefficient of each pair's distinct terms. One shared term must be all there is."""
    count = len(later)
    words = pc.ascii_split_whitespace(pa.concat_arrays([later, earlier]))
    vocabulary = pc.ascii_trim(words.flatten(), string.punctuation).dictionary_encode()
    is_term = pc.and_(
        pc.greater(pc.utf8_length(vocabulary.dictionary), 2),
        pc.invert(pc.is_in(vocabulary.dictionary, pa.array(COMMON_WORDS))),
    ).to_numpy(zero_copy_only=False)
    terms = vocabulary.indices.to_numpy()
    side, pair = np.divmod(pc.list_parent_indices(words).to_numpy(), count)
    # Sorted, a term that both messages of a pair hold gives two keys in a row.
    keys = np.sort(((pair << 32) + (terms.astype(np.int64) << 1) + side)[is_term[terms]])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    sizes = np.bincount(keys >> 32, minlength=count)
    shared = np.bincount(keys[1:][np.diff(keys >> 1) == 0] >> 32, minlength=count)
    return np.where((shared > 1) | (sizes == 2), 2 * shared / np.maximum(sizes, 1), 0)
