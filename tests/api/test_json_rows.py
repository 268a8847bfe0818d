import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from meanmap.api.bodies import careful_json
from meanmap.api.json_rows import NotPlainRows, row_slices
from meanmap.core.limits import Limits
from meanmap.core.problems import Refusal

TEXTS = st.sampled_from(["a", "b", "},{", '"},{"', "\\", "]}", ":"])
VALUES = st.recursive(
    TEXTS | st.integers(-9, 9), lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner), max_leaves=4
)


@given(st.lists(st.dictionaries(TEXTS, VALUES, max_size=2), max_size=5), st.integers(0, 30), st.sampled_from([None, 1]))
def test_slices_hold_the_rows_wherever_they_are_cut(rows, length, indent):
    body = json.dumps({"rows": rows}, indent=indent).encode()
    assert [row for rows in row_slices(body, length) for row in rows] == rows


@pytest.mark.parametrize(
    "body",
    [b'{"rows":[{},{}],"more":[{},{}]}', b'{"rows":[{},{},]}', b'{"rows":[{},{}]', b'{"rows":[{},1,{}]}', b'{"rows":['],
)
def test_anything_but_rows_is_left_to_the_whole_parser(body):
    with pytest.raises(NotPlainRows):
        list(row_slices(body, 0))


@pytest.mark.parametrize("body", [b'{"a":1,"a":2}', b'[{"b":"1:2"},{"a":{},"\\u0061":{}}]'])
def test_a_repeated_key_is_refused(body):
    with pytest.raises(Refusal, match="twice"):
        careful_json(body, Limits())


def test_a_long_integer_is_not_rounded():
    assert careful_json(b'{"id":-9223372036854775809}', Limits()) == {"id": -(2**63) - 1}
