import pytest

from supervisor.config.loading.loader import load_settings
from supervisor.config.problems import ConfigError


@pytest.fixture
def load(home):
    """Write a config, and any files beside it, and load it."""

    def load(config, files=None, **environ):
        home.write_config(config)
        for name, content in (files or {}).items():
            (home.state / name).parent.mkdir(exist_ok=True)
            (home.state / name).write_bytes(content.encode())
            (home.state / name).chmod(0o700)
        return load_settings(home.paths, environ)

    return load


@pytest.fixture
def refusal(load):
    """The one error that a config draws."""

    def refusal(*args, **environ):
        with pytest.raises(ConfigError) as raised:
            load(*args, **environ)
        (problem,) = raised.value.problems
        return problem

    return refusal
