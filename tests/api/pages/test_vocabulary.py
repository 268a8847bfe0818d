"""Messages name the console's fields, and not the API's."""

import pytest

from meanmap.api.pages.fitting.situations import SITUATIONS
from meanmap.api.pages.vocabulary import FITTING, in_form_words, with_code
from tests.support.pages import upload, visit
from tests.support.people import customers


@pytest.mark.parametrize(
    ("detail", "worded"),
    [
        ("Name it in `features.exclude`.", "Name it in “Columns to leave out”."),
        ("Use the upload's option `missing`.", "Use “Spellings of a missing value”."),
        ("Set the option `bounds` to false.", "Set “Numbers such as 2,500-” to “Are negative”."),
        ("So `low` and `high` hold. `least` and `most` too.", "So the ranges hold. The bounds too."),
        ("Raise the `l2`.", "Raise the `l2`."),
    ],
)
def test_a_message_is_put_in_the_words_of_the_forms(detail, worded):
    assert in_form_words(detail) == worded


def test_a_users_value_in_a_message_stays_as_it_is():
    detail = "Column '`sheet` <b>' holds \"it's `low` and `high`\". Raise the model's `l2`."
    assert in_form_words(detail) == detail
    assert with_code(detail).count("<code>") == 1 and "`sheet` &lt;b&gt;" in with_code(detail)


def test_every_field_that_a_message_names_is_on_a_form(sqlite_api):
    frame = customers(40).assign(note=[f"customer number {row} wrote us a long letter" for row in range(40)])
    path = upload(sqlite_api, frame).url.path
    query = f"step=2&column=churned&totals={sqlite_api.upload(frame)}"
    text = " ".join(visit(sqlite_api, f"{path}/fit/{name}?{query}").text for name in SITUATIONS)
    assert [label for label in FITTING.values() if label not in text] == []
