"""The pages. They show what the API's functions return, and their forms call the API itself."""

from flask import Flask

from sterling_coordinator.web import access, campaigns, frame, labelling, pools, results

__all__ = ["access", "campaigns", "install", "labelling", "pools", "results"]  # importing them adds their routes


def install(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.register_blueprint(frame.pages)
