"""The page's HTTP routes: a thin layer over the queue, the project and the process that learns."""

import asyncio
import json
import shutil
import tempfile
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.background import BackgroundTask

from fewask.core import cluster
from fewask.core.errors import FewaskError
from fewask.core.turns import IMPORTED
from fewask.formats.tools import TOOLS
from fewask.project import Project
from fewask.store.database import StoreError
from fewask.web import messages
from fewask.web.background import Background
from fewask.web.browsing import place_of, standing
from fewask.web.cards import CardCache, picture
from fewask.web.guard import Guard
from fewask.web.queue import Deal, Queue

ID_RECORD = "page/id"
api = APIRouter(prefix="/api")


@dataclass(frozen=True)
class Site:
    """All that the routes work with."""

    project: Project
    id: str
    name: str
    shared: bool
    queue: Queue
    cards: CardCache
    background: Background


class _Files(StaticFiles):
    def file_response(self, full_path: Any, *arguments: Any, **settings: Any) -> Response:
        """A browser runs a module only under its right type, which Windows may have registered otherwise."""
        response = super().file_response(full_path, *arguments, **settings)
        if Path(full_path).suffix == ".js":
            response.headers["content-type"] = "text/javascript; charset=utf-8"
        return response


def make_app(
    project: Project,
    *,
    token: str | None = None,
    overlap: float = 0.0,
    keep_cost: bool = False,
    device: str = "auto",
    strategy: str | None = None,
) -> FastAPI:
    """The page for a project that has a file. The settings are those of `fewask label`."""
    if project.path is None:
        raise FewaskError("The page needs a project with a file. Give it a `path`.")
    with project.transaction():
        id = project.records.setdefault(ID_RECORD, uuid.uuid4().hex)
    cards, objects = CardCache(project), {"strategy": strategy} if strategy else {}
    settings = {"path": str(project.path), "device": device, "overlap": overlap, "keep_cost": keep_cost}
    background = Background(settings | {"objects": objects, "scheduler": cluster.address()}, cards.keep)

    @asynccontextmanager
    async def running(_: FastAPI) -> AsyncIterator[None]:
        background.refill()
        yield
        background.close()

    app = FastAPI(lifespan=running, openapi_url=None)
    app.state.site = Site(project, id, project.path.stem, bool(token), Queue(project, overlap), cards, background)
    app.include_router(api)
    app.mount("/", _Files(packages=[("fewask.web", "static")], html=True))
    app.add_middleware(Guard, project=id, token=token)
    app.add_exception_handler(FewaskError, _refused)
    app.add_exception_handler(RequestValidationError, _refused)
    return app


async def _site(request: Request) -> Site:
    return request.app.state.site


Here = Annotated[Site, Depends(_site)]


@api.get("/project")
def describe(site: Here) -> Response:
    project = site.project
    with project.transaction(durable=False):  # so that no edit falls between the labels and their ids
        labels, ids, revision, people = project.labels, project.label_ids, project.revision, {**project.answers.people}
    rows = zip(ids, labels.names, labels.descriptions, labels.parents, strict=True)
    return _json(
        {
            "id": site.id,
            "name": site.name,
            "shared": site.shared,
            "revision": revision,
            "people": [by for by, turns in people.items() if turns and by not in (None, IMPORTED)],
            "single": labels.single,
            "groups": [[ids[label] for label in group] for group in labels.groups],
            "labels": [
                {"id": id, "name": name, "description": text, "parents": [ids[parent] for parent in parents]}
                for id, name, text, parents in rows
            ],
        }
    )


@api.post("/questions")
def questions(site: Here, person: messages.Person) -> Response:
    return _dealt(site, site.queue.deal(person.by))


@api.post("/answer")
def answer(site: Here, given: messages.Answer) -> Response:
    """Replies only once the answer is on the disk."""
    deal = site.queue.answer(given.by, given.item, dict(given.said), given.key, given.ticket, given.seconds)
    return _dealt(site, deal)


@api.post("/undo")
def undo(site: Here, given: messages.Undo) -> Response:
    about, deal = site.queue.undo(given.by, given.key)
    return _dealt(site, deal, undone={"id": site.project.pool.ids([about.item])[0], "labels": about.labels})


@api.post("/leave")
def leave(site: Here, person: messages.Person) -> Response:
    site.queue.leave(person.by)
    return _json({})


@api.post("/ruling")
def rule(site: Here, given: messages.Ruling) -> Response:
    project = site.project
    with project.transaction():
        name = project.labels.names[place_of(project, given.label)]
        project.rule(given.item, {name: given.value}, given.by, key=given.key)
    return _dealt(site, site.queue.deal(given.by))


@api.get("/review")
async def review(site: Here) -> Response:
    return _json(await _slowly(site, "review"))


@api.get("/items/{item}")
def answers_about(site: Here, item: int) -> Response:
    return _json(standing(site.project, item))


@api.get("/items/{item}/images/{number}")
def image(site: Here, item: int, number: int) -> Response:
    return Response(picture(site.project, item, number), media_type="image/jpeg")


@api.get("/progress")
async def progress(site: Here, fresh: bool = False) -> Response:
    return _json(await _slowly(site, "progress", fresh=fresh))


@api.post("/browse")
async def browse(site: Here, search: messages.Search) -> Response:
    return _json(await _slowly(site, "browse", **search.model_dump()))


@api.post("/labels")
def edit_label(site: Here, edit: messages.LabelEdit) -> Response:
    """All of the changes, or none."""
    project = site.project
    with project.transaction():
        labels = project.labels
        parents = [labels.names[place_of(project, id)] for id in edit.parents]
        if edit.label is None:
            project.add_label(edit.name, edit.description, parents)
        else:
            old = labels.names[place := place_of(project, edit.label)]
            if edit.description != labels.descriptions[place]:
                project.describe_label(old, edit.description)
            if parents != [labels.names[parent] for parent in labels.parents[place]]:
                project.move_label(old, parents)
            if edit.ask_again:
                project.ask_again(old)
            if edit.name != old:
                project.rename_label(old, edit.name)
    site.background.refill()
    return describe(site)


@api.post("/export")
async def export(site: Here, wanted: messages.Export) -> Response:
    tool = wanted.format if wanted.format in TOOLS else None
    name = f"{site.name}-{tool}{TOOLS[tool]}" if tool else f"{site.name}-labels.{wanted.format}"
    folder = tempfile.mkdtemp(prefix="fewask-")
    try:
        path = Path(await _slowly(site, "export", folder=folder, name=name, format=tool))
    except BaseException:
        shutil.rmtree(folder)
        raise
    return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, folder))


async def _slowly(site: Site, method: str, **arguments: Any) -> Any:
    return await asyncio.wrap_future(site.background.call(method, **arguments))


def _dealt(site: Site, deal: Deal, **more: Any) -> Response:
    """A question carries no prediction and no earlier answer, since either would sway the person."""
    if deal.hungry:
        site.background.refill()
    asked = [
        {"ticket": t["number"], "labels": t["labels"], "why": t["why"], "card": site.cards.get(t["item"])}
        for t in deal.tickets
    ]
    counts = {"revision": deal.revision, "answers": deal.answers, "turns": deal.turns}
    return _json({"questions": asked, "state": deal.state, "problem": site.background.problem} | counts | more)


def _refused(_: Request, error: Exception) -> Response:
    """The page retries a 503, and drops what gets a 400."""
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return _json({"error": f"{first['loc'][-1]}: {first['msg'].removeprefix('Value error, ')}."}, 400)
    return _json({"error": str(error)}, 503 if isinstance(error, StoreError) else 400)


def _json(content: Any, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")
