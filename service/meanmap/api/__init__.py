"""HTTP only: routes, errors and access. Nothing else knows a status code."""
