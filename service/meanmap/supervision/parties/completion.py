"""Moment completion: all that the square loss needs, μ and C = mean(x·xᵀ), from parties that cannot be joined.

Only the products of one party's private features u_j with another's are unknown. With z = (shared features, 1, one-hot
class), regress each u_j on z at its own party, u_j = A_jᵀz + r_j, and take the residuals of different parties to be
uncorrelated. With A = [the identity on the shared features, A_1, …, A_p] and Z = mean(z·zᵀ) over all parties' rows,

    C = AᵀZA + blockdiag(0, mean(r_1·r_1ᵀ), …, mean(r_p·r_pᵀ)),      ν = AᵀZ[:, classes]

C is positive semi-definite. If the parties hold the same rows, ν and every product within a party are exact.
Assumes that the parties sample one population.
"""

from dataclasses import dataclass

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.supervision.parties.alignment import Alignment

_CUT_OFF = 1e-10  # relative; indicators always make z singular


@dataclass(frozen=True)
class Moments:
    operator: Floats  # ν, (d, K)
    second: Floats  # C, (d, d)


def complete(alignment: Alignment) -> Moments:
    shared, width = len(alignment.shared), alignment.width
    size = shared + len(alignment.parties[0].by_class())
    loadings, z_gram, residuals = np.zeros((size, width)), np.zeros((size, size)), np.zeros((width, width))
    loadings[np.arange(shared), alignment.shared] = 1
    for party in alignment.parties:
        assert party.gram is not None
        common, by_class = np.isin(party.places, alignment.shared), party.by_class()
        own = party.places[~common]
        z_by_x = np.vstack([party.gram[common], by_class])
        z_by_z = np.hstack([z_by_x[:, common], np.vstack([by_class[:, common].T, np.diag(by_class[:, -1])])])
        z_by_u, means = z_by_x[:, ~common], party.gram[-1, ~common] / party.rows
        # Regressing the departures from the mean leaves a shared level that this party never met at that mean.
        slopes = np.linalg.pinv(z_by_z, _CUT_OFF, hermitian=True) @ (z_by_u - np.outer(z_by_z[shared - 1], means))
        slopes[shared - 1] += means
        loadings[:, own] = slopes
        residuals[np.ix_(own, own)] = (party.gram[np.ix_(~common, ~common)] - slopes.T @ z_by_u) / party.rows
        z_gram += z_by_z
    z_by_all = z_gram @ loadings / sum(party.rows for party in alignment.parties)
    second = loadings.T @ z_by_all + residuals
    return Moments(z_by_all[shared:].T, (second + second.T) / 2)
