import pytest


@pytest.fixture(autouse=True, scope="session")
def simulators_stay_out_of_the_users_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EIGENLIQUID_CACHE", str(tmp_path_factory.mktemp("a cache")))
        yield
