import pytest

from mcframe.testing import check_component


@pytest.mark.parametrize("name", ["laplacian", "cauchy", "projected-gradient", "least-squares", "swiss"])
def test_conforms(name):
    check_component(name)
