from tests.support.alertmanager import alertmanager  # noqa: F401
from tests.support.alerts import receiver  # noqa: F401
