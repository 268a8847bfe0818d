from meanmap.core.prediction_columns import prediction_columns


def as_lists(*arguments):
    return [(name, list(values)) for name, values in prediction_columns(*arguments).items()]


def test_two_classes_have_one_score_and_ours_give_way_to_kept_columns():
    assert as_lists([False, True], [True], [1.5], [[0.2, 0.8]], ["Label", "predicted_label", "SCORE"]) == [
        ("predicted_predicted_label", [True]),
        ("predicted_score", [1.5]),
        ("probability_false", [0.2]),
        ("probability_true", [0.8]),
    ]


def test_more_classes_have_a_score_each_and_may_have_no_probabilities():
    assert as_lists([1.0, 1.5, 2.0], [2.0, 1.0], [[1, 2, 3], [6, 5, 4]], None, []) == [
        ("label", [2.0, 1.0]),
        ("score_1", [1, 6]),
        ("score_1.5", [2, 5]),
        ("score_2", [3, 4]),
    ]
