"""Why a whole model is refused. Any other error in reading a file means that it is damaged."""


class UnsupportedModelError(TypeError):
    """The model is of a kind that fairtrim does not read."""


class UnclearModelError(ValueError):
    """The model does not record something, and the user must say it."""
