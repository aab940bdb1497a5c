"""A saved model behind FastAPI. Run `uvicorn --factory serve_sets:make_app`, and POST records to /sets."""

from typing import Any

from fastapi import FastAPI, HTTPException

import ssplib


def make_app(path: str = "shop.ssp") -> FastAPI:
    app, selector = FastAPI(), ssplib.load(path)

    @app.post("/sets")
    def sets(records: list[dict[str, Any]]) -> dict[str, Any]:
        try:
            return selector.decide(records, explore=0.05).to_json()
        except ssplib.InputError as error:
            raise HTTPException(422, str(error)) from None

    return app


if __name__ == "__main__":
    print(__doc__)
