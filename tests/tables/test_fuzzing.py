from tests.tables.fuzzing import damaged, exercise


def test_damaged_files_are_read_or_refused():
    outcomes = [exercise(*damaged(seed)) for seed in range(200)]
    assert 40 < sum(outcomes) < 160, "the damage should leave some files readable, and not all"
