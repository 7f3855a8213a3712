"""Errors whose message is one line meant for the user. Anything else that is raised is a bug."""


class SterlingError(Exception):
    status = 500
    code = "failed"


class Invalid(SterlingError):
    """The input is wrong, and sending it again will not help."""

    status = 422
    code = "invalid"


class Unauthorized(SterlingError):
    status = 401
    code = "unauthorized"


class Forbidden(SterlingError):
    status = 403
    code = "forbidden"


class NotFound(SterlingError):
    status = 404
    code = "not_found"


class Conflict(SterlingError):
    """The input is fine, but not in the present state."""

    status = 409
    code = "conflict"


class Unavailable(SterlingError):
    """A part of Sterling cannot be reached. Trying again later may work."""

    status = 503
    code = "unavailable"
