"""The blind study's HTTP interface. No response names a method or a file."""

from typing import Annotated

import numpy as np
from fastapi import FastAPI, HTTPException, Query
from fastapi.responses import Response
from pydantic import AfterValidator, BaseModel, Field

from uie_unfold.study.ratings import Ratings
from uie_unfold.study.trials import Trial, Trials
from uie_unfold.web.server import create_app, picture_response


def _tidy(name: str) -> str:
    """So that a participant who comes back as "ana " is still "Ana"."""
    return " ".join(name.split()).casefold()


class Participant(BaseModel):
    name: Annotated[str, Field(max_length=80, pattern=r"\S"), AfterValidator(_tidy)]


class Shown(Participant):
    trial: str


class Rated(Shown):
    score: int = Field(ge=1, le=5)


def study_app(trials: Trials, ratings: Ratings) -> FastAPI:
    trials.check()
    app, study = create_app("study"), ratings.begin(trials)

    def find(shown: Shown) -> Trial:
        trial = trials.for_participant(ratings.join(shown.name)).get(shown.trial)
        if trial is None:
            raise HTTPException(404, "There is no such picture.")
        return trial

    @app.post("/api/next")
    def next_trial(participant: Participant) -> dict[str, object]:
        order = trials.for_participant(ratings.join(participant.name))
        codes = {trial: code for code, trial in order.items()}
        rated = [
            codes.pop(trial) for trial in ratings.rated(study, participant.name) if trial in codes
        ]
        return {
            "trial": next(iter(codes.values()), None),
            "last": rated[-1] if rated else None,
            "done": len(rated),
            "total": len(order),
        }

    @app.get("/api/picture")
    def picture(shown: Annotated[Shown, Query()]) -> Response:
        return picture_response(np.asarray(trials.show(find(shown))))

    @app.post("/api/ratings")
    def rate(rated: Rated) -> dict[str, object]:
        ratings.add(study, rated.name, find(rated), rated.score)
        return next_trial(rated)

    @app.post("/api/undo")
    def undo(shown: Shown) -> dict[str, object]:
        ratings.remove(study, shown.name, find(shown))
        return next_trial(shown)

    return app
