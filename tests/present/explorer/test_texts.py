import json

from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup

from evalhouse.present.explorer.texts import readable, with_words_marked

_TEXTS = st.text('<>&"\\{}[]:, \nabé\ud800')
_VALUES = st.recursive(_TEXTS | st.integers(), lambda v: st.lists(v) | st.dictionaries(_TEXTS, v))


@given(_VALUES.map(json.dumps) | st.text('<>&"\\{}[]:, ab'), st.integers(1, 60))
def test_only_its_own_spans_are_markup_wherever_a_text_is_cut(text, most):
    html = str(readable(text, most))
    for own in ('<span class="key">', '<span class="string">', "</span>"):
        html = html.replace(own, "")
    assert b"<" not in html.encode()


def test_json_is_laid_out_with_its_numbers_as_written():
    shown = readable('{"sum":1.10,"id":12345678901234567890123,"city":"K\\u00f6ln"}')
    assert shown.count("\n") == 4
    assert shown.striptags() == '{ "sum": 1.10, "id": 12345678901234567890123, "city": "Köln" }'


def test_a_word_far_into_a_text_is_brought_into_view():
    shown = with_words_marked("a " * 500 + "<Needle> b", ["needle"], 40)
    assert shown == Markup("…" + " a" * 4 + " &lt;<mark>Needle</mark>&gt; b")
