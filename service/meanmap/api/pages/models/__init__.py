"""What one does from a model: read its report, try it, score with it, question it, name it and delete it."""

from meanmap.api.pages.models import aliases, comparing, groups, overview, results, scoring, sources, suspects, trying

ROUTERS = (
    overview.standalone,
    *(each.router for each in (overview, trying, scoring, groups, sources, suspects, comparing, results, aliases)),
)
