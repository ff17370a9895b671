import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.enrich.feedback.restatements import similarities

TERMS = ("order", "kettle", "refund", "größe", "a17")
messages = st.lists(st.sampled_from([*TERMS, "the", "is", "?"]), max_size=6)


@given(st.lists(st.tuples(messages, messages), min_size=1, max_size=5))
def test_similarity_is_dices_coefficient_of_the_terms(pairs):
    expected = []
    for pair in pairs:
        later, earlier = (set(words) & set(TERMS) for words in pair)
        shared, size = len(later & earlier), len(later) + len(earlier)
        expected.append(2 * shared / size if shared > 1 or size == 2 else 0)
    columns = [pa.array([", ".join(words) for words in side]) for side in zip(*pairs, strict=True)]
    assert list(similarities(*columns)) == pytest.approx(expected)
