from eigenliquid.model.data.schema import FrontEnd  # noqa: F401
from eigenliquid.model.data.schema import Schema as Treatment  # noqa: F401
