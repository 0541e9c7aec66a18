"""The web application: the API and the page, behind the same guards and the same queue.

A route that needs an image takes `upload: Uploaded` and `workers: Workers`, and does all that
blocks inside `await workers.run(lambda pipeline: ...)`. It may raise UsageError (400),
InputError (422) or HTTPException, each of which is answered as a `Failure`.
"""

from fastapi import FastAPI
from starlette.middleware import Middleware

import cariesight
from cariesight.service import api
from cariesight.service.admission import Admission, Lingering
from cariesight.service.failures import answer_errors
from cariesight.service.guards import Guards
from cariesight.service.page import routes as page
from cariesight.service.settings import Settings
from cariesight.service.workers import WorkerPool


def create_app(settings: Settings) -> FastAPI:
    app = FastAPI(
        title="cariesight",
        version=cariesight.__version__,
        summary="Find dental caries. Research software, not a medical device.",
        # FastAPI's pages of documentation load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # Its traces quote requests, and an environment variable is enough to export them.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        middleware=[
            Middleware(Lingering),
            Middleware(Guards, token=settings.token),
            Middleware(Admission, limits=settings.limits),
        ],
    )
    app.state.workers = WorkerPool(settings.models)
    answer_errors(app)
    app.include_router(api.router)
    app.include_router(page.router)
    return app
