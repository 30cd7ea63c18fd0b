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
    app = create_app("study")

    def find(shown: Shown) -> Trial:
        trial = trials.for_participant(ratings.join(shown.name)).get(shown.trial)
        if trial is None:
            raise HTTPException(404, "There is no such picture.")
        return trial

    @app.post("/api/next")
    def next_trial(participant: Participant) -> dict[str, object]:
        order = trials.for_participant(ratings.join(participant.name))
        rated = ratings.rated(participant.name)
        left = [code for code, trial in order.items() if trial not in rated]
        return {
            "trial": next(iter(left), None),
            "done": len(order) - len(left),
            "total": len(order),
        }

    @app.get("/api/picture")
    def picture(shown: Annotated[Shown, Query()]) -> Response:
        return picture_response(np.asarray(trials.show(find(shown))))

    @app.post("/api/ratings")
    def rate(rated: Rated) -> dict[str, object]:
        ratings.add(rated.name, find(rated), rated.score)
        return next_trial(rated)

    return app
