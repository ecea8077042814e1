import json

import pytest


@pytest.fixture
def tournament(uttt):
    def run(*arguments):
        result = uttt("tournament", *arguments, "--json")
        assert result.status == 0, result.err
        return json.loads(result.out)

    return run
