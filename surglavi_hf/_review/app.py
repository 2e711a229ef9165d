"""The page's addresses. None takes a path: rows, videos and flags go by their ids."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Annotated

from flask import Flask, Response, abort, request
from pydantic import BaseModel, Field, ValidationError
from werkzeug.exceptions import HTTPException, UnsupportedMediaType

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._media.preview import MIME_TYPE, PART
from surglavi_hf._release.review_folder import Ruling
from surglavi_hf._review import views
from surglavi_hf._review.desk import MAX_SAMPLE, Change, Desk
from surglavi_hf._review.footage import Footage, Frames
from surglavi_hf._review.guard import guard
from surglavi_hf._review.search import Query
from surglavi_hf._review.views import View
from surglavi_hf._settings import describe
from surglavi_hf._sources.locate import VideoFinder
from surglavi_hf._stages.cut.windows import frame_times

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_FILES = {path.name: path for path in Path(__file__).parent.iterdir() if path.suffix in _TYPES}
_FRAMES_SHOWN = 4


class _FlagRuling(BaseModel):
    flag: str
    ruling: Ruling | None


class _Draw(BaseModel):
    size: Annotated[int, Field(ge=1, le=MAX_SAMPLE)]
    anew: bool = False


class _Discard(BaseModel):
    row: str


class Site:
    """What the requests share."""

    def __init__(self, release: Path, videos: Path | None = None, work: Path | None = None) -> None:
        if work and not work.is_dir():
            raise SurgLaViError(f"{work} is not a work folder.")
        self._desk, self._lock = Desk(release), Lock()
        self._finder = VideoFinder(videos) if videos else None
        self._work = work or release.resolve().with_name(f"{release.resolve().name}.work")
        self.footage = Footage(self._desk.catalogue.release, self._finder, self._work)

    @contextmanager
    def desk(self) -> Iterator[Desk]:
        with self._lock:
            self._desk.refresh()
            if self.footage.release is not self._desk.catalogue.release:
                self.footage = Footage(self._desk.catalogue.release, self._finder, self._work)
            yield self._desk


def make_app(site: Site) -> Flask:
    app = Flask(__name__, static_folder=None)
    guard(app)
    _add_reading(app, site)
    _add_footage(app, site)
    _add_writing(app, site)

    @app.get("/")
    @app.get("/<name>")
    def page(name: str = "page.html") -> Response:
        if name not in _FILES:
            abort(404)
        return Response(_FILES[name].read_bytes(), mimetype=_TYPES[_FILES[name].suffix])

    app.register_error_handler(SurgLaViError, lambda error: ({"error": str(error)}, 409))
    app.register_error_handler(ValidationError, lambda error: ({"error": describe(error)}, 400))
    app.register_error_handler(OSError, lambda error: ({"error": f"{error.filename}: {error.strerror}."}, 500))
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    return app


def _add_reading(app: Flask, site: Site) -> None:
    @app.get("/api/release")
    def release() -> View:
        with site.desk() as desk:
            preview = {"part": PART, "type": MIME_TYPE}
            return views.release_view(desk) | {"progress": views.progress_view(desk), "preview": preview}

    @app.get("/api/rows")
    def rows() -> View:
        with site.desk() as desk:
            return views.page_view(desk, Query.model_validate(request.args.to_dict()))

    @app.get("/api/row")
    def row() -> View:
        with site.desk() as desk:
            return views.row_view(desk, request.args["id"])

    @app.get("/api/video")
    def video() -> View:
        with site.desk() as desk:
            view = views.video_view(desk, request.args["id"])
        return view | {"found": site.footage.find(view["id"]) is not None}

    @app.get("/api/flags")
    def flags() -> list[View]:
        with site.desk() as desk:
            return [views.flag_view(desk, flag) for flag in desk.flags.values()]

    @app.get("/api/lost")
    def lost() -> list[View]:
        with site.desk() as desk:
            return views.lost_view(desk)


def _add_footage(app: Flask, site: Site) -> None:
    """Decoding takes seconds, so it happens after the desk is let go."""

    def listed(frames: Frames, stored: bool = False) -> View:
        images = [{"time": time, "url": f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"} for time, jpeg in frames]
        return {"frames": images, "stored": stored}

    @app.get("/api/frames")
    def row_frames() -> View:
        with site.desk() as desk:
            index = desk.index_of(request.args["row"])
            video, span = desk.catalogue.row(index)["video"], desk.state(index).span
            moved = span != desk.catalogue.released(index).span and site.footage.release.manifest.origin != "jsonl"
        if not (moved and site.footage.find(video)) and (stored := site.footage.stored_frames(request.args["row"])):
            return listed(stored, stored=True)
        return listed(site.footage.decoded_frames(video, frame_times(span, _FRAMES_SHOWN)))

    @app.get("/api/flag-frames")
    def flag_frames() -> View:
        with site.desk() as desk:
            flag = desk.flag(request.args["flag"])
        spans = flag.spans[:_FRAMES_SHOWN]
        times = [time for span in spans for time in frame_times(span, _FRAMES_SHOWN // len(spans))]
        return listed(site.footage.decoded_frames(flag.video, times))

    @app.get("/api/part/<int:number>")
    def part(number: int) -> Response:
        with site.desk():  # a rebuild may have added a mask
            footage = site.footage
        return Response(footage.part(request.args["video"], number), mimetype="video/mp4")

    @app.get("/api/clip")
    def clip() -> Response:
        with site.desk():
            footage = site.footage
        if (stored := footage.stored_clip(request.args["row"])) is None:
            raise SurgLaViError("The release holds no clip of this row, and its video was not found on this computer.")
        return Response(stored[1], mimetype="video/mp4", headers={"Clip-Start": str(stored[0].start)})


def _add_writing(app: Flask, site: Site) -> None:
    def body() -> bytes:
        if not request.is_json:
            raise UnsupportedMediaType
        return request.get_data()

    @app.post("/api/decide")
    def decide() -> View:
        change = Change.model_validate_json(body())
        with site.desk() as desk:
            desk.decide(change)
            return {"row": views.row_view(desk, change.row), "progress": views.progress_view(desk)}

    @app.post("/api/rule")
    def rule() -> View:
        given = _FlagRuling.model_validate_json(body())
        with site.desk() as desk:
            desk.rule(given.flag, given.ruling)
            return {"flag": views.flag_view(desk, desk.flag(given.flag)), "progress": views.progress_view(desk)}

    @app.post("/api/draw")
    def draw() -> View:
        given = _Draw.model_validate_json(body())
        with site.desk() as desk:
            desk.draw(given.size, given.anew)
            return {"progress": views.progress_view(desk)}

    @app.post("/api/discard")
    def discard() -> View:
        given = _Discard.model_validate_json(body())
        with site.desk() as desk:
            desk.discard(given.row)
            return {"progress": views.progress_view(desk)}

    @app.post("/api/undo")
    def undo() -> View:
        with site.desk() as desk:
            entry = desk.undo()
            return {
                "row": views.row_view(desk, entry.row) if entry.row and entry.row in desk.catalogue.index else None,
                "flag": views.flag_view(desk, desk.flags[entry.flag]) if entry.flag in desk.flags else None,
                "progress": views.progress_view(desk),
            }
