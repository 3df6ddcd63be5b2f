from tests.support.gateway import gateway, serve  # noqa: F401
