import argparse

import pytest

from meanmap.cli import supervision
from meanmap.core.problems import Refusal
from meanmap.pipeline.sources import Sources


def described(flags):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    supervision.add_flags(parser)
    given = supervision.supervision_of(parser.parse_args(flags.split()))
    return Sources(supervision=given).supervision.model_dump(exclude_defaults=True, exclude={"kind"})


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (
            "--bags a --bags b --totals t --class-column c --count n --ignore-class x --pool-below .1 --rest-class r",
            {
                "bag_column": ["a", "b"],
                "totals": {"class_column": "c", "count_column": "n", "ignore": ["x"]},
                "pool": {"below": 0.1},
                "rest_class": "r",
            },
        ),
        (
            "--bags a --group old --group young --group-name age --count yes --count no",
            {"groups": {"name": "age", "counts": ["old", "young"]}, "totals": {"counts": ["yes", "no"]}},
        ),
        (
            "--bags a --group-share old=x --size n --rest-group young --share t",
            {"groups": {"proportions": {"old": "x"}, "size": "n", "rest": "young"}, "totals": {"proportions": "t"}},
        ),
        (
            "--bags a --totals t --count n --withheld-below 5 --count-scale 2 --count-noise-sd 3",
            {"totals": {"counts": "n"}, "withheld_below": 5, "count_scale": 2, "count_noise_sd": 3},
        ),
    ],
)
def test_flags_spell_the_published_layouts(flags, expected):
    assert described(flags) == {"bag_column": "a"} | expected


@pytest.mark.parametrize(
    "flags",
    [
        "--bags a --count n",
        "--labels y --count n",
        "--labels y --withheld-below 5",
        "--bags a --share t --size n",
        "--bags a --totals t --class-column c --count x --count y",
    ],
)
def test_a_flag_that_would_do_nothing_is_refused(flags):
    with pytest.raises(Refusal, match="meanmap fit --help"):
        described(flags)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (
            "--labels a --labels b --abstain -1 --audit c",
            {"columns": ["a", "b"], "abstain": ["-1"], "audit_column": "c"},
        ),
        ("--labels a --annotator w --item i", {"votes": {"key": "i", "annotator": "w", "label": "a"}}),
        ("--labels a --rechecked c", {"column": "a", "recheck_column": "c"}),
        ("--soft-labels p", {"column": "p"}),
        ("--soft-labels yes=p --soft-labels no=q", {"columns": {"yes": "p", "no": "q"}}),
    ],
)
def test_the_flags_for_votes_and_soft_labels(flags, expected):
    assert described(flags) == expected


@pytest.mark.parametrize("flags", ["--labels a --labels b --flip x=0.1", "--labels a --annotator w"])
def test_flags_for_votes_that_do_not_go_together_are_refused(flags):
    with pytest.raises(Refusal, match="--"):
        described(flags)
