from eigenliquid.model.data.schema import Schema as Treatment  # noqa: F401
