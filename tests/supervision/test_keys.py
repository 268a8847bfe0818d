from itertools import product

from meanmap.supervision.keys import join_key, match_keys, split_key, written_key


def test_no_two_tuples_share_a_key() -> None:
    cells = ["".join(letters) for length in range(4) for letters in product("a|\\", repeat=length)]
    for pair in product(cells, repeat=2):
        assert split_key(join_key(pair), 2) == list(pair)


def test_a_key_of_one_column_is_its_cell() -> None:
    assert join_key(["a|b\\"]) == written_key(" a|b\\ ", 1) == "a|b\\"


def test_each_column_is_matched_loosely() -> None:
    written = [written_key(key, 2) for key in ("Wake | 01", "wake|2.0", "Lee|1", "Lee|3")]
    match = match_keys(written, ["Lee|1", "Wake|1", "Wake|2", "Lee|03", "Lee|003"], 2)
    assert match.bags.tolist() == [1, 2, 0, -1]
    assert [notice.code for notice in match.warnings] == ["keys_matched_loosely"]
