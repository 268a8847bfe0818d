from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, HTMLResponse

from meanmap.api.pages import jobs, lists, models, renaming, sign_in
from meanmap.api.pages.data import dataset, examples, uploading
from meanmap.api.pages.fitting import routes as fitting
from meanmap.api.pages.rendering import render
from meanmap.core.problems import NotFound

router = APIRouter(default_response_class=HTMLResponse)

ROUTERS = (
    router,
    *(module.router for module in (lists, sign_in, uploading, examples, dataset, fitting, jobs, renaming)),
    *models.ROUTERS,
)

_SWAGGER_UI = Path(str(files("fastapi_offline"))) / "static"
_SWAGGER_FILES = {"swagger-ui-bundle.js": "text/javascript", "swagger-ui.css": "text/css"}


@router.get("/docs", include_in_schema=False)
def get_docs(request: Request) -> HTMLResponse:
    return render(request.scope, "docs.html", {})


@router.get("/docs/{name}", include_in_schema=False)
def get_docs_file(name: str) -> FileResponse:
    if name not in _SWAGGER_FILES:
        raise NotFound("not_found", "There is no such file. The documentation is at /docs.")
    headers = {"Cache-Control": "private, max-age=3600"}
    return FileResponse(_SWAGGER_UI / name, media_type=_SWAGGER_FILES[name], headers=headers)
