"""Choosing an architecture by held-out supervision alone.

Every contender is judged on the same units, so differences are paired. The plainest stands unless another beats it
by a clear margin: on small data, the lowest held-out loss is often that of the worst model. Of those that do beat it,
the lowest loss wins.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import JsonValue

from meanmap.core.progress import Progress, between
from meanmap.models.learner import Contender, Setting
from meanmap.optim.cross_validation import CrossValidation
from meanmap.optim.options import Options

CONTEST_ROWS = 20_000  # about the most that are used; a gain that so many cannot show is slight
# The margin in standard errors, by the number of rows. On few it is a one-sided test at 5%. On more, a needless rival
# loses little, while a hundred bags seldom show even a large gain by that much.
_ROWS, _MARGINS = (2000, 4000), (1.64, 1.0)


@dataclass(frozen=True)
class Contest:
    winner: Contender
    selection: list[dict[str, JsonValue]]  # as in `Fit`


def hold_contest(
    contenders: Sequence[Contender],
    folds: CrossValidation | None,
    options: Options,
    setting: Setting,
    progress: Progress,
) -> Contest:
    plainest, count = contenders[0], len(contenders)
    if folds is None:
        return Contest(plainest, [{"architecture": plainest.name, "held_out_loss": None, "chosen": True}])
    trials = [
        (each, each.trial(folds, options, setting, _naming(each, between(progress, at / count, (at + 1) / count))))
        for at, each in enumerate(contenders)
    ]
    tried = [(each, losses) for each, losses in trials if losses is not None]
    gains = [tried[0][1] - losses for _, losses in tried]
    margin = np.interp(len(folds.sample), _ROWS, _MARGINS)
    clear = [at for at, gain in enumerate(gains) if gain.total > margin * gain.standard_error]
    best = max(clear, key=lambda at: gains[at].total, default=0)
    selection: list[dict[str, JsonValue]] = [
        {
            "architecture": each.name,
            "held_out_loss": losses.mean,
            "gain": gain.mean,
            "standard_error": gain.standard_error / gain.count,
            "chosen": at == best,
        }
        for at, ((each, losses), gain) in enumerate(zip(tried, gains, strict=True))
    ]
    return Contest(tried[best][0], selection)


def _naming(contender: Contender, progress: Progress) -> Progress:
    return lambda share, stage: progress(share, f"trying {contender.name}: {stage}")
