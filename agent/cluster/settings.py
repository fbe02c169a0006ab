"""What a cluster changes in the service's settings."""

from betimes.agent.service.settings import ServiceSettings
from betimes.agent.store.database import parse_location
from betimes.plugins.errors import InputError

# By default PostgreSQL would keep the locks of a machine that has vanished for two hours.
_WATCH = {"keepalives_idle": 5, "keepalives_interval": 2, "keepalives_count": 3, "user_timeout": 15_000}


def for_cluster(settings: ServiceSettings) -> ServiceSettings:
    url = parse_location(settings.store)
    if url.get_backend_name() != "postgresql":
        raise InputError("A cluster needs PostgreSQL, as in --store postgresql://USER@HOST/DATABASE.")
    watch = " ".join(f"-c tcp_{key}={value}" for key, value in _WATCH.items())
    url = url.update_query_dict({"options": f"{watch} {url.query.get('options', '')}".strip()})
    return settings.model_copy(update={"store": url.render_as_string(hide_password=False)})


def for_actors(settings: ServiceSettings) -> ServiceSettings:
    """Without the front end's secrets, and with paths that hold in any working directory."""
    return settings.model_copy(
        update={
            "sinks": [],
            "sources": [],
            "service": settings.service.model_copy(update={"token": None}),
            "plugins": [path.resolve() for path in settings.plugins],
            "facts": settings.facts and settings.facts.resolve(),
        }
    )
