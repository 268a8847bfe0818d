"""Preparing a service's database from the test's own process, which is quicker than the commands."""

from meanmap.app.serving.keys import create_key
from meanmap.app.workspace import Workspace
from meanmap.settings import Settings
from meanmap.store.schema import migrate


def migrated_workspace(**settings):
    workspace = Workspace(Settings(**settings))
    migrate(workspace.database)
    return workspace


def new_key(api, *scopes):
    """The secret of a new key to `api`'s service."""
    with Workspace(Settings(**api.settings)).transaction() as session:
        return create_key(session, " ".join(scopes), scopes)[1]
